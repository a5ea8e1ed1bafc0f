#include "engine/paths/score_paths.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "engine/model/head_reader.h"
#include "engine/paths/logit_paths.h"

namespace residua {
namespace {

using Kind = Component::Kind;

Index first_visible(const Architecture& a, HeadId head, Index query) {
  const Index window = a.attention[head.layer].window;
  return window > 0 ? std::max<Index>(query + 1 - window, 0) : 0;
}

// A frozen pattern is made by the run with no interventions.
Trace maker_of(const Trace& trace, HeadId head) {
  return trace.run().interventions.freezes(head) ? Trace(trace.weights(), *trace.run().unchanged)
                                                 : trace;
}

// The query, or a weighted sum of keys, as a linear function of the stream.
class Side {
 public:
  Side(const Trace& trace, HeadId head, HeadInput input, Span span,
       const std::vector<float>& weights)
      : trace_(trace.seen_by(head, input)),
        a_(trace.model().architecture),
        backend_(*trace.model().backend),
        head_(head),
        span_(span),
        positions_(span.positions()),
        reader_(trace.model(), head, input),
        weights_(Matrix::of(backend_, backend_.upload(weights, span.count))) {
    const Matrix stream = trace_.residual(head.layer, span);
    scale_ = trace_.scale_of(stream, a_.norm);
    own_scale_ = reader_.has_own_norm
                     ? trace_.scale_of(Matrix::of(backend_, reader_.own_norm_input(reader_.prepared(
                                                                stream, positions_))),
                                       NormKind::Rms)
                     : Matrix::of(backend_, backend_.upload(std::vector<float>(span.count, 1), 1));
    columns_ = Matrix::of(backend_, reader_.projection.matrix).scaled_by(reader_.own_norm.gain);
    directions_ = through_norm(columns_.transposed(), reader_.norm, a_.norm);
  }

  // As the forward pass computed it.
  Matrix actual() const {
    const AttentionInputs& in = trace_.run().attention[head_.layer];
    const MatrixRef all = in.of(reader_.input, head_.head, a_.d_head);
    return Matrix::of(backend_, Tensor{all.row_range(span_.first, span_.count)});
  }
  Matrix sum() const { return weights_ * actual(); }

  // [positions, d_head]: what one earlier head adds.
  Matrix of(HeadId writer) const {
    return finished(divided(trace_.output(writer, span_) * directions_.transposed(), scale_));
  }

  // Each component with its vector, a row each.
  std::pair<std::vector<Component>, SmallMatrix> terms() const {
    std::vector<Component> components;
    SmallMatrix vectors{0, a_.d_head};
    const auto add = [&](Component component, const Matrix& parts) {
      const std::vector<float> sums = (weights_ * finished(parts)).values();
      vectors.values.insert(vectors.values.end(), sums.begin(), sums.end());
      for (Index i = 0; i < parts.cols / a_.d_head; ++i, ++component.index)
        components.push_back(component);
    };
    trace_.project(directions_, head_.layer, span_,
                   [&](const Component& component, const Matrix& parts) {
                     add(component, divided(parts, scale_));
                   });
    if (reader_.adds_positions) add({Kind::Positions}, position_term());
    add({reader_.input == HeadInput::Q ? Kind::QueryBias : Kind::KeyBias}, bias_term());
    vectors.rows = std::ssize(components);
    return {components, vectors};
  }

  // This side's product with `other`, one row of d_head, by source token.
  TokenShares by_source(const Matrix& other, const Task& task) const {
    // Turning `other` back is turning this side forwards.
    const Tensor turned = backend_.clone(weights_.transposed() * other);
    reader_.rotate_back(turned, positions_);
    const Matrix wanted = divided(Matrix::of(backend_, turned), own_scale_);
    const Matrix scaled = divided(wanted, scale_);

    std::vector<double> shares(span_.end());
    double biases = 0;
    const auto credit = [&](const std::vector<double>& products, bool to_tokens) {
      for (Index i = 0; i < span_.count; ++i)
        (to_tokens ? shares[span_.first + i] : biases) += products[i];
    };
    trace_.project(directions_, head_.layer, span_,
                   [&](const Component& component, const Matrix& parts) {
                     if (!component.is_head())
                       credit(row_products(parts, scaled), component.kind != Kind::AttentionBias);
                   });
    if (reader_.adds_positions) credit(row_products(position_term(), wanted), true);
    credit(row_products(bias_term(), wanted), false);
    for (Index layer = 0; layer < head_.layer; ++layer) {
      task.report({"Following the score to its sources", layer, head_.layer});
      const Matrix through = scaled * trace_.through_output(layer, directions_);
      for (Index head = 0; head < a_.n_heads; ++head)
        trace_.add_by_source({layer, head}, through.col_range(head * a_.d_head, a_.d_head), span_,
                             shares);
    }
    return {.shares = {shares.begin(), shares.end()}, .biases = static_cast<float>(biases)};
  }

 private:
  Matrix position_term() const { return trace_.site({SiteKind::PosEmbed}, span_) * columns_; }

  Matrix bias_term() const {
    Matrix bias = Matrix::of(backend_, backend_.zeros(span_.count, a_.d_head));
    if (reader_.norm.bias) bias = bias + Matrix::of(backend_, reader_.norm.bias) * columns_;
    if (const Weight& own = reader_.projection.bias)
      bias = bias + Matrix::of(backend_, own).scaled_by(reader_.own_norm.gain);
    return bias;
  }

  // Through the head's own norm and its rotation.
  Matrix finished(const Matrix& parts) const {
    const Tensor out = backend_.clone(divided(parts, own_scale_));
    reader_.rotate(out, positions_);
    return Matrix::of(backend_, out);
  }

  Trace trace_;
  const Architecture& a_;
  Backend& backend_;
  HeadId head_;
  Span span_;
  std::vector<std::int32_t> positions_;
  HeadReader reader_;
  Matrix weights_;  // one row
  Matrix scale_;
  Matrix own_scale_;
  Matrix columns_;
  Matrix directions_;
};

// A score less its baseline is a weighted sum over keys.
struct Contrast {
  ScoreBaseline baseline;
  Span keys;
  std::vector<float> weights;
  float total = 0;
  float uncapped = 0;

  Contrast(const Trace& trace, const ScoreRequest& request) : baseline(request.baseline) {
    const Architecture& a = trace.model().architecture;
    expect(request.query < trace.run().length(), "the query is in the prompt");
    const Index first = first_visible(a, request.head, request.query);
    for (const Index key :
         {request.key, baseline == ScoreBaseline::Key ? request.against : request.key}) {
      if (key >= first && key <= request.query) continue;
      throw Error(fmt::format("Position {} cannot see position {}", request.query, key),
                  fmt::format("Choose a key from {} to {}", first, request.query));
    }
    std::vector<Index> others;
    if (baseline == ScoreBaseline::Key) others = {request.against};
    if (baseline == ScoreBaseline::Mean) {
      for (Index key = std::max<Index>(first, trace.run().prompt.has_start_token);
           key <= request.query; ++key) {
        if (key != request.key) others.push_back(key);
      }
    }
    if (others.empty()) baseline = ScoreBaseline::None;
    keys.first = others.empty() ? request.key : std::min(others.front(), request.key);
    keys.count =
        (others.empty() ? request.key : std::max(others.back(), request.key)) + 1 - keys.first;
    weights.resize(keys.count);
    weights[request.key - keys.first] = 1;
    for (const Index key : others)
      weights[key - keys.first] -= 1 / static_cast<float>(others.size());
    total = measure(trace, request, a.score_cap);
    uncapped = a.score_cap > 0 ? measure(trace, request, 0) : total;
  }

  // From the backend's own attention, so that the remainder is a real check.
  float measure(const Trace& trace, const ScoreRequest& request, float cap) const {
    const Architecture& a = trace.model().architecture;
    Backend& backend = *trace.model().backend;
    const Tensor scores = backend.tensor(1, request.query + 1);
    ops::AttentionRow row = queries_and_keys(trace.run().attention[request.head.layer],
                                             request.head.head, a.d_head, request.query, 1);
    row.scores = scores;
    ops::Attention op = attention_op(a, request.head.layer, {&row, 1});
    op.cap = cap;
    backend.run(op);
    const std::vector<float> values = backend.download(scores.col_range(keys.first, keys.count));
    double sum = 0;
    for (Index i = 0; i < keys.count; ++i) sum += static_cast<double>(weights[i]) * values[i];
    return static_cast<float>(sum);
  }
};

}  // namespace

std::vector<Entry> ScoreBreakdown::largest_pairs(Index count) const {
  const Index side = std::ssize(keys.parts);
  std::vector<Entry> entries(pairs.size());
  for (Index i = 0; i < side * side; ++i) entries[i] = {i / side, i % side, std::abs(pairs[i])};
  entries = largest(std::move(entries), count);
  for (Entry& entry : entries) entry.value = pairs[entry.row * side + entry.col];
  return entries;
}

Index strongest_key(const Trace& trace, HeadId head, Index query) {
  const std::vector<float> row = trace.pattern(head, {query}).values();
  const Index first = std::max<Index>(first_visible(trace.model().architecture, head, query),
                                      query > 0 && trace.run().prompt.has_start_token);
  return std::max_element(row.begin() + first, row.end()) - row.begin();
}

float mean_effect(std::span<const float> effects) {
  std::vector<float> defined;
  std::ranges::remove_copy_if(effects, std::back_inserter(defined),
                              [](float value) { return std::isnan(value); });
  return mean_loss(defined);
}

ScoreBreakdown score_breakdown(const Trace& given, const ScoreRequest& request) {
  const Trace trace = maker_of(given, request.head);
  const Architecture& a = trace.model().architecture;
  const Contrast contrast(trace, request);
  const auto [of_query, queries] =
      Side(trace, request.head, HeadInput::Q, {request.query}, {1}).terms();
  const auto [of_key, keys] =
      Side(trace, request.head, HeadInput::K, contrast.keys, contrast.weights).terms();
  const SmallMatrix products = queries * keys.transposed();
  const double scale = a.attention[request.head.layer].scale;

  ScoreBreakdown out{contrast.baseline,
                     trace.pattern(request.head, {request.query}).values()[request.key],
                     {contrast.total},
                     {contrast.total}};
  const Index count = products.rows;
  const Index side = count + (a.score_cap > 0 ? 1 : 0);
  out.pairs.resize(side * side);
  for (Index i = 0; i < count; ++i) {
    double row = 0;
    double col = 0;
    for (Index j = 0; j < count; ++j) {
      out.pairs[i * side + j] = static_cast<float>(scale * products.at(i, j));
      row += products.at(i, j);
      col += products.at(j, i);
    }
    out.queries.parts.push_back({of_query[i], static_cast<float>(scale * row)});
    out.keys.parts.push_back({of_key[i], static_cast<float>(scale * col)});
  }
  if (a.score_cap > 0) {
    for (Breakdown* each : {&out.queries, &out.keys})
      each->parts.push_back({{Kind::SoftCap}, contrast.total - contrast.uncapped});
  }
  return out;
}

TokenShares score_sources(const Trace& given, const ScoreRequest& request, HeadInput side,
                          const Task& task) {
  const Trace trace = maker_of(given, request.head);
  const Contrast contrast(trace, request);
  const float scale = trace.model().architecture.attention[request.head.layer].scale;
  const Side query(trace, request.head, HeadInput::Q, {request.query}, {scale});
  const Side key(trace, request.head, HeadInput::K, contrast.keys, contrast.weights);
  TokenShares out =
      side == HeadInput::Q ? query.by_source(key.sum(), task) : key.by_source(query.sum(), task);
  out.total = contrast.total;
  out.biases += contrast.total - contrast.uncapped;
  return out;
}

std::vector<float> edge_effects(const Trace& given, const Edge& edge) {
  edge.check();
  if (edge.input == HeadInput::V) return logit_effects(given, edge.to, edge.from);
  const Trace trace = maker_of(given, edge.to);
  const Architecture& a = trace.model().architecture;
  const Span all = trace.whole();
  const std::vector<float> unused(all.count);
  const Side query(trace, edge.to, HeadInput::Q, all, unused);
  const Side key(trace, edge.to, HeadInput::K, all, unused);
  const bool into_query = edge.input == HeadInput::Q;
  const std::vector<float> scores = ((into_query ? query.of(edge.from) : query.actual()) *
                                     (into_query ? key.actual() : key.of(edge.from)).transposed())
                                        .values();
  const std::vector<float> pattern = trace.pattern(edge.to, all).values();
  std::vector<float> effects(all.count, NAN);
  for (Index q = 1; q < all.count; ++q) {
    const Index first = first_visible(a, edge.to, q);
    const double even = 1 / static_cast<double>(q + 1 - first);
    double sum = 0;
    for (Index cell = q * all.count + first; cell <= q * all.count + q; ++cell)
      sum += (pattern[cell] - even) * scores[cell];
    effects[q] = static_cast<float>(sum * a.attention[edge.to.layer].scale);
  }
  return effects;
}

}  // namespace residua
