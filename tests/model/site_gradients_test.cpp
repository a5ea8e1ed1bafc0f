// For every family: the backward pass against PyTorch's, and against finite differences of the
// forward pass. tests/reference has the generator of the fixtures.

#include <numeric>

#include "engine/compute/cuda/cuda_backend.h"
#include "engine/core/random.h"
#include "engine/model/backward.h"
#include "engine/model/forward.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class SiteGradientsTest : public QObject {
  Q_OBJECT

  static constexpr Site kLogits{SiteKind::Logits};
  static constexpr Index kLength = 9;

  Sandbox sandbox_;
  fs::path folder_;
  std::shared_ptr<const Model> model_;
  Arrays expected_;
  RowPlan plan_;
  Random random_{0};

  Backend& backend() const { return *model_->backend; }
  const std::vector<float>& d_logits() const { return expected_.at("logits").values; }
  Tensor seed() const { return backend().upload(d_logits(), model_->architecture.d_vocab_out); }
  Tape tape(const std::vector<Site>& also = {}) const {
    return {*model_, std::span(&plan_, 1), also};
  }

  static double inner(const std::vector<float>& a, const std::vector<float>& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }

  double objective(const Model& model, RowPlan plan) const {
    plan.keep.push_back({kLogits});
    return inner(backend().download(forward(model, plan).sites.at(kLogits)), d_logits());
  }

  std::vector<float> direction(Index size) {
    std::vector<float> values(size);
    for (float& value : values) value = random_.uniform(-1, 1);
    return values;
  }

  // `moved(step)` is the objective that far along a direction. Empty if its slope is as predicted.
  static QString compare_slope(const std::function<double(float)>& moved, double predicted) {
    constexpr float kStep = 2e-3F;
    const auto slope = [&](float from, float to) {
      return (moved(to) - moved(from)) / (to - from);
    };
    const auto agrees = [&](double found) {
      return std::abs(found - predicted) < 0.02 + 0.01 * std::abs(predicted);
    };
    const double central = slope(-kStep, kStep);
    // A long step may be too long for a sharp curve. It may also cross a ReLU's corner, and a short
    // step to the other side then does not.
    if (agrees(central) || agrees(slope(-kStep / 10, kStep / 10)) || agrees(slope(0, kStep / 10)) ||
        agrees(slope(-kStep / 10, 0)))
      return {};
    return QString("%1 against %2").arg(predicted).arg(central);
  }

  static std::vector<Weight*> weights_of(Weights& w) {
    std::vector<Weight*> all{&w.embed, &w.pos_embed};
    std::vector<Linear*> maps{&w.unembed};
    std::vector<Norm*> norms{&w.ln_final};
    for (LayerWeights& l : w.layers) {
      all.push_back(&l.gated_bias);
      maps.insert(maps.end(), {&l.q, &l.k, &l.v, &l.o, &l.mlp_in, &l.mlp_gate, &l.mlp_out});
      norms.insert(norms.end(),
                   {&l.ln1, &l.ln1_post, &l.q_norm, &l.k_norm, &l.ln2, &l.ln2_post, &l.mlp_ln});
    }
    for (Linear* map : maps) all.insert(all.end(), {&map->matrix, &map->bias});
    for (Norm* norm : norms) all.insert(all.end(), {&norm->gain, &norm->bias});
    std::erase_if(all, [](const Weight* weight) { return !*weight; });
    return all;
  }

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test looks for this name.
  void initTestCase_data() {
    QTest::addColumn<QString>("folder");
    for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(fixture("models")), {}))
      QTest::newRow(folder.filename().c_str()) << folder.c_str();
  }

  void init() {
    QFETCH_GLOBAL(const QString, folder);
    folder_ = folder.toStdString();
    model_ = open_model({folder_});
    expected_ = read_arrays(fixture("site_gradients/" + folder_.filename().string() + ".tensors"));
    plan_ = {.ids = ids_in(read_arrays(folder_ / "expected.tensors"))};
    plan_.ids.resize(kLength);
  }

  void every_site_matches_pytorch() {
    for (const bool emulated : {false, true}) {
      if (emulated) model_ = open_model({folder_}, cuda::make_backend(Precision::Float32, 2));
      const Tensor start = seed();
      const auto check = [&](const std::vector<Site>& sites) {
        std::map<std::string, std::vector<float>> found;
        BackwardPlan plan{.seeds = {{kLogits, start}}};
        for (const Site site : sites)
          plan.wanted.push_back({site, [&, site](const ConstMatrixRef& d) {
                                   found[site.name()] = backend().download(d);
                                 }});
        backward(tape(), plan);
        QCOMPARE(found.size(), sites.size());
        for (const auto& [name, values] : found) {
          const std::vector<float>& wanted = expected_.at(name).values;
          const double size = 1 + distance(wanted, std::vector<float>(wanted.size()));
          const double gap = distance(values, wanted);
          QVERIFY2(gap < 1e-4 * size,
                   qPrintable(QString("%1 is off by %2").arg(name.c_str()).arg(gap)));
        }
      };
      QCOMPARE(all_sites(model_->architecture).size(), expected_.size());
      check(all_sites(model_->architecture));
      // With nothing inside wanted, the pass takes its fused route.
      check({{SiteKind::Embed}});
    }
  }

  void each_heads_input_has_its_own_gradient() {
    const Architecture& a = model_->architecture;
    const Tensor start = seed();
    std::vector<std::pair<Component, std::vector<float>>> readers;
    std::vector<float> d_embed;
    backward(tape(),
             {.seeds = {{kLogits, start}},
              .wanted = {{{SiteKind::Embed},
                          [&](const ConstMatrixRef& d) { d_embed = backend().download(d); }}},
              .on_reader = [&](const Component& reader, const ConstMatrixRef& d) {
                if (reader.input()) readers.emplace_back(reader, backend().download(d));
              }});
    CHECK_NEAR(d_embed, expected_.at("hook_embed").values, 5e-3);
    QCOMPARE(std::ssize(readers), 3 * a.n_layers * a.n_heads);
    for (const auto& entry : readers) {
      const Component& reader = entry.first;
      const std::vector<float> along = direction(kLength * a.d_model);
      const auto moved = [&](float step) {
        const Tensor change = backend().upload(along, a.d_model);
        backend().run(ops::Combine{change, change, step});
        RowPlan plan = plan_;
        plan.head_edits = {
            {reader.head(), reader.input().value(), HeadEdit::Mode::AddToStream, change}};
        return objective(*model_, plan);
      };
      const QString complaint = compare_slope(moved, inner(along, entry.second));
      QVERIFY2(complaint.isEmpty(), qPrintable(reader.name().c_str() + (": " + complaint)));
    }
  }

  void weights_have_their_gradients() {
    // Each weight gets a float32 copy of its own, which unties the embeddings too.
    Model own = *model_;
    std::map<const void*, Tensor> values;
    std::map<const void*, Tensor> gradients;
    for (Weight* weight : weights_of(own.weights)) {
      const Tensor copy = backend().clone(*weight);
      *weight = {copy, copy.buffer};
      values[copy.data] = copy;
      gradients[copy.data] = backend().zeros(copy.rows, copy.cols);
    }
    const Tensor start = seed();
    backward(Tape(own, std::span(&plan_, 1), Tape::sites_for_weights(own.architecture)),
             {.seeds = {{kLogits, start}}, .weights = [&](const Weight& weight) -> MatrixRef {
                return gradients.at(weight.data);
              }});
    for (const Weight* weight : weights_of(own.weights)) {
      const Tensor& live = values.at(weight->data);
      const Tensor before = backend().clone(live);
      const std::vector<float> along = direction(live.rows * live.cols);
      const auto moved = [&](float step) {
        backend().run(ops::Combine{backend().upload(along, live.cols), live, step, true});
        const double value = objective(own, plan_);
        backend().run(ops::Combine{before, live});
        return value;
      };
      QCOMPARE(compare_slope(moved, inner(along, backend().download(gradients.at(weight->data)))),
               "");
    }
  }

  void rows_after_a_prefix_have_the_same_gradients() {
    constexpr Index kShared = 3;
    const Architecture& a = model_->architecture;
    const RowPlan front{.ids = {plan_.ids.begin(), plan_.ids.begin() + kShared},
                        .attention_layers = a.n_layers};
    const std::array plans{RowPlan{.ids = {plan_.ids.begin() + kShared, plan_.ids.end()},
                                   .prefix = forward(*model_, front).attention},
                           plan_};
    const auto twice = [&](const std::vector<float>& whole) {
      std::vector both(whole.begin() + kShared * (std::ssize(whole) / kLength), whole.end());
      both.insert(both.end(), whole.begin(), whole.end());
      return both;
    };
    const Tensor start = backend().upload(twice(d_logits()), a.d_vocab_out);
    std::vector<float> d_embed;
    backward(Tape(*model_, plans), {.seeds = {{kLogits, start}},
                                    .wanted = {{{SiteKind::Embed}, [&](const ConstMatrixRef& d) {
                                                  d_embed = backend().download(d);
                                                }}}});
    CHECK_NEAR(d_embed, twice(expected_.at("hook_embed").values), 5e-3);
  }
};

REGISTER_TEST(SiteGradientsTest)
#include "site_gradients_test.moc"
