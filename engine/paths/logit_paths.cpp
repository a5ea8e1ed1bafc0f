#include "engine/paths/logit_paths.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/model/folding.h"
#include "engine/model/forward.h"
#include "engine/model/head_reader.h"
#include "engine/paths/feature_terms.h"

namespace residua {
namespace {

using Kind = Component::Kind;

double mean_of(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

void check(const Trace& trace, const LogitContrast& contrast) {
  const Index outputs = trace.model().architecture.d_vocab_out;
  expect(contrast.position >= 0 && contrast.position < trace.run().length(),
         "the position is in the prompt");
  for (const std::vector<TokenId>* set : {&contrast.tokens, &contrast.versus}) {
    if (!set->empty() && std::ranges::max(*set) >= outputs)
      throw Error(fmt::format("The model cannot predict token {}", std::ranges::max(*set)),
                  fmt::format("Its outputs run from 0 to {}", outputs - 1));
  }
  if (contrast.tokens == contrast.versus)
    throw Error("The two answers are the same token", "Set one against another, or against none");
}

// The answers' mean entry of a row over the vocabulary, minus what they are set against.
float contrast_in(const Trace& trace, const LogitContrast& contrast, std::span<const float> row) {
  const auto mean_at = [&](const std::vector<TokenId>& ids) {
    double sum = 0;
    for (const TokenId id : ids) sum += row[id];
    return sum / static_cast<double>(ids.size());
  };
  return static_cast<float>(mean_at(contrast.tokens) - (!contrast.versus.empty()
                                                            ? mean_at(contrast.versus)
                                                        : trace.weights().folded() ? mean_of(row)
                                                                                   : 0));
}

Matrix unembedding_of(const Trace& trace, std::span<const TokenId> ids, bool centred) {
  const Model& model = trace.model();
  Matrix rows = Matrix::of(*model.backend, model.weights.unembed.matrix).transposed().picked(ids);
  return centred ? rows - trace.weights().mean_unembedding() : rows;
}

Matrix unembedding_of(const Trace& trace, const LogitContrast& contrast) {
  const bool is_alone = contrast.versus.empty();
  const Matrix own =
      unembedding_of(trace, contrast.tokens, trace.weights().folded() && is_alone).mean_row();
  return is_alone ? own : own - unembedding_of(trace, contrast.versus, false).mean_row();
}

// Rows of the unembedding as directions in the stream at the positions of `span`.
Matrix in_stream(const Trace& trace, const Matrix& rows, Span span) {
  const Architecture& a = trace.model().architecture;
  return divided(through_norm(rows, trace.model().weights.ln_final, a.final_norm),
                 trace.scale_of(trace.residual(a.n_layers, span), a.final_norm));
}

Matrix direction_of(const Trace& trace, const LogitContrast& contrast) {
  check(trace, contrast);
  return in_stream(trace, unembedding_of(trace, contrast), {contrast.position});
}

// [d_head, d_model]: what a head's values read, but for the norm's scale.
Matrix value_reader(const Model& model, HeadId head) {
  const HeadReader reader(model, head, HeadInput::V);
  return through_norm(Matrix::of(*model.backend, reader.projection.matrix).transposed(),
                      reader.norm, model.architecture.norm);
}

// Adds the paths through some heads of one layer, which all see the stream as `seen` has it.
void add_paths_through(const Trace& seen, const std::vector<HeadId>& heads, Span at,
                       const Matrix& direction, VirtualHeads& out) {
  const Model& model = seen.model();
  const Architecture& a = model.architecture;
  Backend& backend = *model.backend;
  const Index layer = heads.front().layer;
  const Index m = std::ssize(heads);
  const Span keys{0, at.end()};
  const Tensor read = backend.tensor(m, a.d_model);
  const Tensor attention = backend.tensor(m, keys.count);
  for (Index i = 0; i < m; ++i) {
    const Matrix through =
        seen.over_output_scale(seen.through_output(heads[i], direction), layer, at);
    backend.run(ops::Combine{through * value_reader(model, heads[i]), read.row_range(i, 1)});
    backend.run(ops::Combine{seen.pattern(heads[i], at), attention.row_range(i, 1)});
    if (seen.weights().folded()) continue;
    const Matrix constant = Matrix::of(backend, mixed_constant(model, layer));
    out.others += static_cast<float>(
        row_products(through, constant.col_range(heads[i].head * a.d_head, a.d_head))[0]);
  }
  const std::vector<float> weights = divided(Matrix::of(backend, attention).transposed(),
                                             seen.scale_of(seen.residual(layer, keys), a.norm))
                                         .values();
  seen.project(
      Matrix::of(backend, read), layer, keys, [&](const Component& from, const Matrix& parts) {
        const std::vector<float> values = parts.values();
        for (Index col = 0; col < parts.cols; ++col) {
          double sum = 0;
          for (Index key = 0; key < keys.count; ++key)
            sum += weights[key * m + col % m] * values[key * parts.cols + col];
          if (from.is_head()) {
            out.pairs.push_back({{from.layer, col / m}, heads[col % m], static_cast<float>(sum)});
          } else {
            out.others += static_cast<float>(sum);
          }
        }
      });
}

// Adds what follows the stream, and the total.
Breakdown with_unembedding(const Trace& trace, const LogitContrast& contrast, Breakdown out) {
  const Model& model = trace.model();
  Backend& backend = *model.backend;
  const Span at{contrast.position};
  const Weights& w = model.weights;
  double bias = w.unembed.bias ? contrast_in(trace, contrast, backend.download(w.unembed.bias)) : 0;
  const Matrix row = unembedding_of(trace, contrast);
  if (w.ln_final.bias) bias += row_products(row, Matrix::of(backend, w.ln_final.bias))[0];
  out.parts.push_back({{Kind::UnembedBias}, static_cast<float>(bias)});

  const Matrix last = trace.site({SiteKind::UnembedIn}, at);
  out.total = contrast_in(trace, contrast, backend.download(unembed(model, last)));
  if (model.architecture.logit_cap > 0) {
    const Tensor uncapped = backend.tensor(1, model.architecture.d_vocab_out);
    backend.run(ops::Product{last, w.unembed.matrix, uncapped, w.unembed.bias});
    out.parts.push_back(
        {{Kind::SoftCap}, out.total - contrast_in(trace, contrast, backend.download(uncapped))});
  }
  return out;
}

}  // namespace

LogitContrast::LogitContrast(const Answer& answer)
    : position(answer.position), tokens{answer.token} {
  if (answer.versus) versus.push_back(*answer.versus);
}

LogitContrast::LogitContrast(Index at, std::vector<TokenId> raised, std::vector<TokenId> lowered)
    : position(at), tokens(std::move(raised)), versus(std::move(lowered)) {}

Breakdown attribute_sets(const Trace& trace, const LogitContrast& contrast) {
  const Model& model = trace.model();
  const Span at{contrast.position};
  Breakdown out;
  trace.project(direction_of(trace, contrast), model.architecture.n_layers, at,
                [&](Component component, const Matrix& parts) {
                  for (const float value : parts.values()) {
                    out.parts.push_back({component, value});
                    ++component.index;
                  }
                });
  return with_unembedding(trace, contrast, std::move(out));
}

Breakdown attribute_features(const Trace& trace, const LogitContrast& contrast,
                             const Dictionary& dictionary) {
  const Matrix direction = direction_of(trace, contrast);
  const StreamTerms terms =
      feature_terms(trace, dictionary, trace.model().architecture.n_layers, {contrast.position})[0];
  const std::vector<float> values = (terms.vectors * direction.transposed()).values();
  Breakdown out;
  for (std::size_t i = 0; i < values.size(); ++i)
    out.parts.push_back({terms.components[i], values[i]});
  return with_unembedding(trace, contrast, std::move(out));
}

std::vector<Site> neuron_sites(const Architecture& a, Index layer) {
  Component::parse(fmt::format("mlp{}", layer), true, a);
  std::vector<Site> sites{{SiteKind::MlpPost, layer}};
  if (a.has_output_norms()) sites.push_back({SiteKind::Ln2PostScale, layer});
  return sites;
}

Breakdown attribute_neurons(const Trace& trace, const LogitContrast& contrast, Index layer) {
  const Architecture& a = trace.model().architecture;
  const LayerWeights& w = trace.model().weights.layers[layer];
  const auto matrix = [&](const Weight& x) { return Matrix::of(*trace.model().backend, x); };
  const Span at{contrast.position};
  const Matrix direction = direction_of(trace, contrast);
  const Matrix through = a.has_output_norms()
                             ? divided(through_norm(direction, w.ln2_post, a.output_norm),
                                       trace.site({SiteKind::Ln2PostScale, layer}, at))
                             : direction;
  Breakdown out{
      static_cast<float>(row_products(trace.site({SiteKind::MlpOut, layer}, at), direction)[0])};
  const std::vector<float> weights = (through * matrix(w.mlp_out.matrix).transposed()).values();
  const std::vector<float> activations = trace.site({SiteKind::MlpPost, layer}, at).values();
  for (Index i = 0; i < a.d_mlp; ++i)
    out.parts.push_back({Component::of_unit({a.mlp_norm ? kAfterLnSpace : kNeuronSpace, layer, i}),
                         activations[i] * weights[i]});
  double bias = w.mlp_out.bias ? row_products(through, matrix(w.mlp_out.bias))[0] : 0;
  if (w.ln2_post.bias) bias += row_products(direction, matrix(w.ln2_post.bias))[0];
  out.parts.push_back({{Kind::MlpBias, layer}, static_cast<float>(bias)});
  return out;
}

TokenShares head_sources(const Trace& trace, const Answer& answer, HeadId head) {
  const Span at{answer.position};
  const Matrix through = trace.through_output(head, direction_of(trace, LogitContrast(answer)));
  std::vector<double> shares(at.end());
  trace.add_by_source(head, through, at, shares);
  return {static_cast<float>(row_products(trace.mixed(head, at), through)[0]),
          {shares.begin(), shares.end()}};
}

std::vector<float> logit_effects(const Trace& trace, HeadId head, std::optional<HeadId> through) {
  const Architecture& a = trace.model().architecture;
  const std::vector<TokenId>& ids = trace.run().prompt.ids;
  std::vector<float> effects(ids.size(), NAN);
  const Span span{0, trace.run().length() - 1};
  if (span.count == 0) return effects;
  std::vector<TokenId> next(ids.begin() + 1, ids.end());
  for (TokenId& id : next) id = id < a.d_vocab_out ? id : 0;
  Matrix mixed = trace.mixed(head, span);
  if (through) {
    Edge{*through, head}.check();
    const Trace seen = trace.seen_by(head, HeadInput::V);
    const Matrix values =
        divided(seen.output(*through, span) * value_reader(trace.model(), head).transposed(),
                seen.scale_of(seen.residual(head.layer, span), a.norm));
    mixed = trace.over_output_scale(trace.pattern(head, span) * values, head.layer, span);
  }
  const Matrix directions =
      in_stream(trace, unembedding_of(trace, next, trace.weights().folded()), span);
  const std::vector<double> products = row_products(mixed, trace.through_output(head, directions));
  for (Index i = 0; i < span.count; ++i) {
    const bool unread = through && trace.run().interventions.ablates(head, i);
    if (ids[i + 1] < a.d_vocab_out) effects[i + 1] = unread ? 0 : static_cast<float>(products[i]);
  }
  return effects;
}

float VirtualHeads::remainder() const {
  double left = total - others;
  for (const VirtualHead& pair : pairs) left -= pair.value;
  return static_cast<float>(left);
}

VirtualHeads virtual_heads(const Trace& trace, const Answer& answer, const Task& task) {
  const Architecture& a = trace.model().architecture;
  if (a.n_layers < 2)
    throw Error(
        "A virtual head needs two layers, and this model has " + counted(a.n_layers, "layer"), "");
  const Span at{answer.position};
  const Matrix direction = direction_of(trace, LogitContrast(answer));
  VirtualHeads out;
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    task.report({"Following pairs of heads", layer, a.n_layers});
    std::vector<HeadId> uncut;
    for (Index head = 0; head < a.n_heads; ++head) {
      const HeadId id{layer, head};
      const auto own = static_cast<float>(
          row_products(trace.mixed(id, at), trace.through_output(id, direction))[0]);
      out.total += own;
      const Trace seen = trace.seen_by(id, HeadInput::V);
      if (trace.run().interventions.ablates(id, at.first)) {
        out.others += own;
      } else if (seen.has_cuts()) {
        add_paths_through(seen, {id}, at, direction, out);
      } else {
        uncut.push_back(id);
      }
    }
    if (!uncut.empty()) add_paths_through(trace, uncut, at, direction, out);
  }
  std::ranges::stable_sort(out.pairs, std::greater(),
                           [](const VirtualHead& pair) { return std::abs(pair.value); });
  return out;
}

LogitLens logit_lens(const Trace& trace, const Answer& answer, const Task& task) {
  check(trace, LogitContrast(answer));
  const Model& model = trace.model();
  const Architecture& a = model.architecture;
  Backend& backend = *model.backend;
  const Index n = std::min(answer.position + 1, LogitLens::kMaxPositions);
  LogitLens lens{a.n_layers + 1, {answer.position + 1 - n, n}};
  const Tensor streams = backend.tensor(lens.layers * n, a.d_model);
  const Norm& norm = model.weights.ln_final;
  for (Index layer = 0; layer < lens.layers; ++layer) {
    backend.run(ops::Normalize{trace.residual(layer, lens.span), streams.row_range(layer * n, n),
                               a.final_norm, a.epsilon, norm.gain, norm.bias});
  }
  constexpr Index kRowsAtOnce = 256;
  for (Index first = 0; first < streams.rows; first += kRowsAtOnce) {
    task.report({"Reading each layer's prediction", first, streams.rows});
    const Tensor logits =
        unembed(model, streams.row_range(first, std::min(kRowsAtOnce, streams.rows - first)));
    std::vector<float> own(logits.rows);
    const Index ranks = std::min(LogitLens::kMaxRanks, logits.cols);
    std::vector<float> best(logits.rows * ranks);
    std::vector<TokenId> ids(logits.rows * ranks);
    backend.run(
        ops::Predict{logits, std::vector(logits.rows, answer.token), own, ranks, ids, best});
    const std::vector<float> ours = backend.download(logits.col_range(answer.token, 1));
    const std::vector<float> theirs =
        backend.download(logits.col_range(answer.versus.value_or(0), 1));
    for (Index i = 0; i < logits.rows; ++i) {
      lens.top.push_back({ids[i * ranks], best[i * ranks]});
      for (Index rank = 0; (first + i) % n == n - 1 && rank < ranks; ++rank)
        lens.ranked.push_back({ids[i * ranks + rank], best[i * ranks + rank]});
      lens.answer_log_probs.push_back(own[i]);
      if (answer.versus) lens.differences.push_back(ours[i] - theirs[i]);
    }
  }
  return lens;
}

}  // namespace residua
