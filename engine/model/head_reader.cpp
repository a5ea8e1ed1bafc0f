#include "engine/model/head_reader.h"

#include <algorithm>

namespace residua {
namespace {

using enum SiteKind;

// What belongs to one of the three inputs.
template <class T>
T of_input(HeadInput input, const T& query, const T& key, const T& value) {
  return input == HeadInput::Q ? query : input == HeadInput::K ? key : value;
}

}  // namespace

HeadReader::HeadReader(const Model& of, Index in_layer, HeadInput which)
    : model(of), layer(in_layer), input(which), norm(of.weights.layers[in_layer].ln1) {
  const Architecture& a = model.architecture;
  const LayerWeights& w = model.weights.layers[layer];
  projection = of_input(input, w.q, w.k, w.v);
  if (input == HeadInput::V) return;
  adds_positions = a.positions == Positions::Shortformer;
  has_own_norm = a.qk_norm;
  if (has_own_norm) own_norm = input == HeadInput::Q ? w.q_norm : w.k_norm;
  if (!a.attention[layer].rotary.frequencies.empty()) rotary = &a.attention[layer].rotary;
}

HeadReader::HeadReader(const Model& of, HeadId head, HeadInput which)
    : HeadReader(of, head.layer, which) {
  const Architecture& a = model.architecture;
  const Index col = (input == HeadInput::Q ? head.head : a.kv_head_of(head.head)) * a.d_head;
  for (Weight* weight : {&projection.matrix, &projection.bias}) {
    if (*weight) *weight = {weight->col_range(col, a.d_head), weight->buffer};
  }
  if (!has_own_norm || !a.qk_norm_spans_heads) return;
  column_in_layer_ = col;
  own_norm.gain = {own_norm.gain.col_range(col, a.d_head), own_norm.gain.buffer};
}

Tensor HeadReader::prepared(const ConstMatrixRef& residual,
                            std::span<const std::int32_t> positions) const {
  const Architecture& a = model.architecture;
  Backend& backend = *model.backend;
  Tensor x = backend.tensor(residual.rows, a.d_model);
  backend.run(ops::Normalize{residual, x, a.norm, a.epsilon, norm.gain, norm.bias});
  if (adds_positions) {
    const Tensor added = backend.tensor(x.rows, x.cols);
    backend.run(ops::Gather{model.weights.pos_embed, positions, added});
    backend.run(ops::Combine{.x = added, .out = x, .accumulate = true});
  }
  return x;
}

Tensor HeadReader::projected(const ConstMatrixRef& x) const {
  Tensor out = model.backend->tensor(x.rows, projection.matrix.cols);
  model.backend->run(ops::Product{x, projection.matrix, out, projection.bias});
  return out;
}

Tensor HeadReader::own_norm_input(const ConstMatrixRef& x) const {
  return column_in_layer_ ? HeadReader(model, layer, input).projected(x) : projected(x);
}

void HeadReader::rotate(const MatrixRef& x, std::span<const std::int32_t> positions) const {
  if (rotary == nullptr) return;
  model.backend->run(ops::Rotate{x, model.architecture.d_head, positions, rotary->frequencies,
                                 rotary->adjacent_pairs, rotary->magnitude});
}

void HeadReader::rotate_back(const MatrixRef& x, std::span<const std::int32_t> positions) const {
  std::vector<std::int32_t> negated(positions.size());
  std::ranges::transform(positions, negated.begin(), std::negate());
  rotate(x, negated);
}

Tensor HeadReader::read_projected(Tensor x, std::span<const std::int32_t> positions,
                                  const Batch& batch) const {
  const Architecture& a = model.architecture;
  const Site first{of_input(input, Q, K, V), layer};
  batch.visit(first, x);
  if (has_own_norm) {
    if (x.row_stride != x.cols) x = model.backend->clone(x);
    const MatrixRef heads = x.reshaped(a.qk_norm_spans_heads ? x.cols : a.d_head);
    batch.normalize(heads, heads, NormKind::Rms, own_norm,
                    {input == HeadInput::Q ? QNormScale : KNormScale, layer});
  }
  rotate(x, positions);
  if (last_site() != first) batch.visit(last_site(), x);
  return x;
}

Tensor HeadReader::read(const ConstMatrixRef& residual,
                        std::span<const std::int32_t> positions) const {
  if (!column_in_layer_)
    return read_projected(projected(prepared(residual, positions)), positions,
                          Batch(model, {}, {}));
  const Tensor all = HeadReader(model, layer, input).read(residual, positions);
  return model.backend->clone(all.col_range(*column_in_layer_, model.architecture.d_head));
}

Site HeadReader::last_site() const {
  const bool is_rotary = model.architecture.positions == Positions::Rotary;
  return {is_rotary ? of_input(input, RotQ, RotK, V) : of_input(input, Q, K, V), layer};
}

AttentionInputs ungrouped(const Model& model, AttentionInputs in) {
  const Architecture& a = model.architecture;
  const Index width = a.n_heads * a.d_head;
  for (Tensor* shared : {&in.k, &in.v}) {
    if (!*shared || shared->cols == width) continue;
    const Tensor own = model.backend->tensor(shared->rows, width);
    for (Index head = 0; head < a.n_heads; ++head) {
      model.backend->run(ops::Combine{shared->col_range(a.kv_head_of(head) * a.d_head, a.d_head),
                                      own.col_range(head * a.d_head, a.d_head)});
    }
    *shared = own;
  }
  return in;
}

ops::AttentionRow queries_and_keys(const AttentionInputs& in, Index head, Index d_head, Index first,
                                   Index count) {
  const MatrixRef keys = in.of(HeadInput::K, head, d_head);
  return {.q = in.of(HeadInput::Q, head, d_head).row_range(first, count),
          .k = keys.row_range(first, count),
          .prefix_k = keys.row_range(0, first)};
}

}  // namespace residua
