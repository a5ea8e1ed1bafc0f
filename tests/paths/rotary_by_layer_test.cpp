// A small attention-only model whose layers all turn differently, against plain loops in double
// that share no code or settings with the engine.

#include <complex>
#include <numeric>

#include "engine/compute/device.h"
#include "engine/core/random.h"
#include "engine/model/forward.h"
#include "engine/paths/score_paths.h"
#include "engine/paths/terms.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

namespace {

constexpr Index kLayers = 5;
constexpr Index kHeads = 4;
constexpr Index kGroup = 2;  // Query heads that share their keys and values.
constexpr Index kWidth = 12;
constexpr Index kHeadSize = 6;
constexpr Index kTokens = 11;
constexpr Index kLength = 7;
constexpr std::array<TokenId, kLength> kIds{3, 9, 2, 5, 9, 10, 0};
constexpr float kEpsilon = 1e-5F;
constexpr float kClose = 1e-4F;

struct Turning {
  double base;
  Index pairs;
  bool adjacent;
  double yarn_factor;  // On the cosines and sines.
};

constexpr std::array<Turning, kLayers> kTurnings{{{10000, 3, false, 1},
                                                  {10, 3, false, 1},
                                                  {0, 0, false, 1},
                                                  {30, 2, true, 1},
                                                  {100, 3, false, 1.3}}};

using Row = std::vector<double>;
using Rows = std::vector<Row>;

double dot(const Row& a, const Row& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double rms(const Row& x) { return std::sqrt(dot(x, x) / static_cast<double>(x.size()) + kEpsilon); }

void add(Row& sum, const Row& x, double factor = 1) {
  for (std::size_t i = 0; i < x.size(); ++i) sum[i] += factor * x[i];
}

Row scaled(Row x, const Row& gain, double divisor) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] *= gain[i] / divisor;
  return x;
}

Row times(const Row& x, const Rows& matrix, Index first_row = 0) {
  Row out(matrix[0].size());
  for (Index i = 0; i < std::ssize(x); ++i) add(out, matrix[first_row + i], x[i]);
  return out;
}

Row turned(Row x, const Turning& turning, Index position) {
  for (Index pair = 0; pair < turning.pairs; ++pair) {
    double& real = x[turning.adjacent ? 2 * pair : pair];
    double& imaginary = x[turning.adjacent ? 2 * pair + 1 : pair + turning.pairs];
    const double angle =
        static_cast<double>(position) /
        std::pow(turning.base, static_cast<double>(pair) / static_cast<double>(turning.pairs));
    const std::complex<double> z =
        std::complex(real, imaginary) * std::polar(turning.yarn_factor, angle);
    real = z.real();
    imaginary = z.imag();
  }
  return x;
}

// Makes the weights, for the engine and for itself, and runs them.
class PlainModel {
 public:
  struct Run {
    std::vector<Rows> streams;       // entering each layer
    std::map<HeadId, Rows> outputs;  // by position
    Rows logits;
    float loss = 0;
  };
  // What one head's input is at a position, if not the usual.
  using Change = std::function<std::optional<Row>(const Run&, HeadId, HeadInput, Index position)>;

  PlainModel() {
    model->backend = open_device(Device::Cpu);
    model->vocabulary.size = kTokens;
    Architecture& a = model->architecture;
    a = {"", kLayers, kHeads, kHeads / kGroup, kWidth, kHeadSize, 0, kTokens, kTokens, 16};
    a.positions = Positions::Rotary;
    a.norm = a.final_norm = NormKind::Rms;
    a.epsilon = kEpsilon;
    a.qk_norm = true;
    a.mlp = MlpKind::None;
    embed_ = draw(model->weights.embed, kTokens, kWidth);
    final_gain_ = draw(model->weights.ln_final.gain, 1, kWidth, 1)[0];
    unembed_ = draw(model->weights.unembed.matrix, kWidth, kTokens);
    for (const Turning& turning : kTurnings) {
      LayerAttention& own = a.attention.emplace_back();
      own.scale = static_cast<float>(std::pow(turning.yarn_factor, 2) / std::sqrt(kHeadSize));
      own.rotary.adjacent_pairs = turning.adjacent;
      for (Index pair = 0; pair < turning.pairs; ++pair)
        own.rotary.frequencies.push_back(static_cast<float>(std::pow(
            turning.base, -static_cast<double>(pair) / static_cast<double>(turning.pairs))));
      LayerWeights& w = model->weights.layers.emplace_back();
      Layer& layer = layers_.emplace_back();
      layer.gain = draw(w.ln1.gain, 1, kWidth, 1)[0];
      layer.reads[HeadInput::Q] = draw(w.q.matrix, kWidth, kHeads * kHeadSize);
      layer.reads[HeadInput::K] = draw(w.k.matrix, kWidth, kHeads / kGroup * kHeadSize);
      layer.reads[HeadInput::V] = draw(w.v.matrix, kWidth, kHeads / kGroup * kHeadSize);
      layer.own_gains[HeadInput::Q] = draw(w.q_norm.gain, 1, kHeadSize, 1)[0];
      layer.own_gains[HeadInput::K] = draw(w.k_norm.gain, 1, kHeadSize, 1)[0];
      layer.writes = draw(w.o.matrix, kHeads * kHeadSize, kWidth);
    }
  }

  // What a head makes of `part` of the stream, under the norms' scales of the `whole`, or of none.
  Row read(HeadId head, HeadInput input, Index position, const Row& part, const Row* whole) const {
    const Layer& layer = layers_[head.layer];
    const auto projected = [&](const Row& x) {
      const Row all =
          times(scaled(x, layer.gain, whole != nullptr ? rms(*whole) : 1), layer.reads.at(input));
      const auto first =
          all.begin() + (input == HeadInput::Q ? head.head : head.head / kGroup) * kHeadSize;
      return Row(first, first + kHeadSize);
    };
    if (input == HeadInput::V) return projected(part);
    return turned(scaled(projected(part), layer.own_gains.at(input),
                         whole != nullptr ? rms(projected(*whole)) : 1),
                  kTurnings.at(head.layer), position);
  }

  Run run(const Change& change = {}) const {
    Run out;
    Rows stream(kLength);
    for (Index at = 0; at < kLength; ++at) stream[at] = embed_[kIds.at(at)];
    for (Index layer = 0; layer < kLayers; ++layer) {
      out.streams.push_back(stream);
      for (Index head = 0; head < kHeads; ++head) {
        for (Index at = 0; at < kLength; ++at)
          add(stream[at],
              out.outputs[{layer, head}].emplace_back(attend(out, {layer, head}, at, change)));
      }
    }
    for (const Row& x : stream)
      out.logits.push_back(times(scaled(x, final_gain_, rms(x)), unembed_));
    for (Index at = 0; at + 1 < kLength; ++at) {
      double sum = 0;
      for (const double logit : out.logits[at]) sum += std::exp(logit);
      out.loss +=
          static_cast<float>((std::log(sum) - out.logits[at][kIds.at(at + 1)]) / (kLength - 1));
    }
    return out;
  }

  const std::shared_ptr<Model> model = std::make_shared<Model>();

 private:
  struct Layer {
    Row gain;
    std::map<HeadInput, Rows> reads;
    std::map<HeadInput, Row> own_gains;
    Rows writes;
  };

  Rows draw(Weight& weight, Index rows, Index cols, float centre = 0) {
    std::vector<float> values(rows * cols);
    for (float& value : values) value = centre + random_.uniform(-0.5F, 0.5F);
    const Tensor tensor = model->backend->upload(values, cols);
    weight = {tensor, tensor.buffer};
    Rows all(rows);
    for (Index i = 0; i < rows * cols; ++i) all[i / cols].push_back(values[i]);
    return all;
  }

  Row attend(const Run& so_far, HeadId head, Index query, const Change& change) const {
    const auto input = [&](HeadInput which, Index at) {
      const Row& x = so_far.streams[head.layer][at];
      const std::optional<Row> changed = change ? change(so_far, head, which, at) : std::nullopt;
      return changed ? *changed : read(head, which, at, x, &x);
    };
    Row weights(query + 1);
    for (Index key = 0; key <= query; ++key)
      weights[key] = std::exp(dot(input(HeadInput::Q, query), input(HeadInput::K, key)) /
                              std::sqrt(kHeadSize));
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    Row mixed(kHeadSize);
    for (Index key = 0; key <= query; ++key)
      add(mixed, input(HeadInput::V, key), weights[key] / sum);
    return times(mixed, layers_[head.layer].writes, head.head * kHeadSize);
  }

  Random random_{1};
  Rows embed_;
  std::vector<Layer> layers_;
  Row final_gain_;
  Rows unembed_;
};

std::vector<float> narrowed(const Row& x) { return {x.begin(), x.end()}; }

}  // namespace

class RotaryByLayerTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const PlainModel plain_;
  const PlainModel::Run usual_ = plain_.run();
  const FoldedModel weights_{plain_.model};
  const PromptRunRequest request_{
      .prompt = {.ids = {kIds.begin(), kIds.end()}}, .losses = true, .traced = true};
  const std::shared_ptr<const PromptRun> run_ =
      std::make_shared<const PromptRun>(run_prompt(plain_.model, request_));

 private slots:
  void the_forward_pass_turns_each_layer_in_its_own_way() {
    const Site site{SiteKind::Logits};
    const Tensor logits =
        forward(*plain_.model, RowPlan{.ids = request_.prompt.ids, .keep = {{site}}})
            .sites.at(site);
    for (Index at = 0; at < kLength; ++at)
      CHECK_NEAR(plain_.model->backend->download(logits.row_range(at, 1)),
                 narrowed(usual_.logits[at]), kClose);
  }

  void a_score_s_parts_follow_the_layer() {
    constexpr Index kQuery = 6;
    constexpr Index kKey = 2;
    const Trace trace(weights_, *run_);
    for (Index layer = 0; layer < kLayers; ++layer) {
      const ScoreRequest request{{layer, 3}, kQuery, kKey, ScoreBaseline::None};
      const ScoreBreakdown found = score_breakdown(trace, request);
      // The model has no biases, so only the embedding and the heads write anything.
      const auto share = [&](HeadInput input, Index at, const Component& writer) {
        const Row part = writer.is_head() ? usual_.outputs.at(writer.head())[at]
                         : writer.kind == Component::Kind::Embed ? usual_.streams[0][at]
                                                                 : Row(kWidth);
        return plain_.read(request.head, input, at, part, &usual_.streams[layer][at]);
      };
      Row pairs;
      for (const Part& query : found.queries.parts) {
        for (const Part& key : found.keys.parts)
          pairs.push_back(dot(share(HeadInput::Q, kQuery, query.component),
                              share(HeadInput::K, kKey, key.component)) /
                          std::sqrt(kHeadSize));
      }
      CHECK_NEAR(found.pairs, narrowed(pairs), kClose);
      const auto total = static_cast<float>(std::accumulate(pairs.begin(), pairs.end(), 0.0));
      CHECK_NEAR(found.keys.total, total, kClose);
      for (const HeadInput side : {HeadInput::Q, HeadInput::K}) {
        const std::vector<float> shares = score_sources(trace, request, side).shares;
        CHECK_NEAR(std::accumulate(shares.begin(), shares.end(), 0.0F), total, kClose);
      }
    }
  }

  void a_cut_edge_is_read_as_its_layer_reads() {
    for (Index layer = 1; layer < kLayers; ++layer) {
      for (const HeadInput input : {HeadInput::Q, HeadInput::K, HeadInput::V}) {
        const HeadId from{0, 1};
        const HeadId to{layer, 2};
        const float expected = plain_
                                   .run([&](const PlainModel::Run& so_far, HeadId head,
                                            HeadInput which, Index at) -> std::optional<Row> {
                                     if (head != to || which != input) return std::nullopt;
                                     Row x = so_far.streams[layer][at];
                                     add(x, so_far.outputs.at(from)[at], -1);
                                     return plain_.read(head, which, at, x, &x);
                                   })
                                   .loss;
        Interventions cut;
        cut.list.push_back(Intervention::parse("cut:0.1:" + to.name() + "." + key_of(input),
                                               plain_.model->architecture));
        CHECK_NEAR(mean_loss(intervene(run_, request_, cut).token_losses), expected, 5e-6);
        QVERIFY(std::abs(expected - usual_.loss) > 5e-5);
      }
    }
  }

  void direct_queries_and_keys_follow_the_layer() {
    const Terms terms =
        term_importance(plain_.model, {.prompts = {request_.prompt}, .by_side = true});
    CHECK_NEAR(terms.orders.back(), usual_.loss, kClose);
    for (Index layer = 0; layer < kLayers; ++layer) {
      for (const HeadInput input : {HeadInput::Q, HeadInput::K}) {
        const float expected = plain_
                                   .run([&](const PlainModel::Run&, HeadId head, HeadInput which,
                                            Index at) -> std::optional<Row> {
                                     if (head.layer != layer || which != input) return std::nullopt;
                                     return plain_.read(head, which, at, usual_.streams[0][at],
                                                        &usual_.streams[layer][at]);
                                   })
                                   .loss;
        CHECK_NEAR((input == HeadInput::Q ? terms.direct_queries : terms.direct_keys)[layer],
                   expected, 5e-6);
      }
    }
  }

  // YaRN's factor is part of the scale of the scores, which a circuit leaves out.
  void qk_at_a_distance_follows_the_layer() {
    const Matrix tokens = weights_.embedding(0, kTokens).picked(kIds);
    const Rows& x = usual_.streams[0];
    for (Index layer = 0; layer < kLayers; ++layer) {
      for (const Index distance : {0, 1, 5}) {
        const HeadId head{layer, 2};
        Row expected;
        for (const Row& query : x) {
          for (const Row& key : x)
            expected.push_back(dot(plain_.read(head, HeadInput::Q, 3 + distance, query, nullptr),
                                   plain_.read(head, HeadInput::K, 3, key, nullptr)) /
                               std::pow(kTurnings.at(layer).yarn_factor, 2));
        }
        CHECK_NEAR((weights_.qk(head, distance).applied_to(tokens) * tokens.transposed()).values(),
                   narrowed(expected), 1e-5);
      }
    }
  }
};

REGISTER_TEST(RotaryByLayerTest)
#include "rotary_by_layer_test.moc"
