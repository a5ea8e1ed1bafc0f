#include "engine/model/head_edits.h"

#include <map>

namespace residua {

HeadReader::HeadReader(const Model& model, HeadId head, HeadInput input) {
  const Architecture& a = model.architecture;
  const LayerWeights& w = model.weights.layers[head.layer];
  const bool query = input == HeadInput::Q;
  const bool value = input == HeadInput::V;
  const Linear& linear = query ? w.q : value ? w.v : w.k;
  const Index col = (query ? head.head : a.kv_head_of(head.head)) * a.d_head;
  matrix = {linear.matrix.col_range(col, a.d_head), linear.matrix.buffer};
  if (linear.bias) bias = {linear.bias.col_range(col, a.d_head), linear.bias.buffer};
  normed = a.qk_norm && !value;
  if (normed) gain = (query ? w.q_norm : w.k_norm).gain;
  rotated = a.positions == Positions::Rotary && !value;
  positioned = a.positions == Positions::Shortformer && !value;
}

Tensor read_as_head(const Model& model, HeadId head, HeadInput input,
                    const ConstMatrixRef& residual, std::span<const std::int32_t> positions,
                    const MatrixRef& own_scale) {
  const Architecture& a = model.architecture;
  Backend& backend = *model.backend;
  const HeadReader reader(model, head, input);
  const Norm& ln1 = model.weights.layers[head.layer].ln1;
  const Tensor x = backend.tensor(residual.rows, a.d_model);
  backend.run(ops::Normalize{residual, x, a.norm, a.epsilon, ln1.gain, ln1.bias});
  if (reader.positioned) {
    const Tensor added = backend.tensor(x.rows, x.cols);
    backend.run(ops::Gather{model.weights.pos_embed, positions, added});
    backend.run(ops::Combine{.x = added, .out = x, .accumulate = true});
  }
  Tensor out = backend.tensor(x.rows, a.d_head);
  backend.run(ops::Product{x, reader.matrix, out, reader.bias});
  if (reader.normed)
    backend.run(ops::Normalize{out, out, NormKind::Rms, a.epsilon, reader.gain, {}, own_scale});
  if (reader.rotated)
    backend.run(
        ops::Rotate{out, a.d_head, positions, a.rotary_frequencies, a.rotary_adjacent_pairs});
  return out;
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

AttentionInputs edit_heads(const Model& model, Index layer, const RowPlan& plan, AttentionInputs in,
                           const ConstMatrixRef& residual,
                           std::span<const std::int32_t> positions) {
  Backend& backend = *model.backend;
  std::map<std::pair<HeadId, HeadInput>, Tensor> streams;
  for (const HeadEdit& edit : plan.head_edits) {
    if (edit.head.layer != layer) continue;
    if (edit.input != HeadInput::Q) in = ungrouped(model, in);
    if (edit.mode != HeadEdit::Mode::AddToStream) continue;
    Tensor& stream = streams[{edit.head, edit.input}];
    if (!stream) stream = backend.clone(residual);
    backend.run(ops::Combine{.x = edit.values, .out = stream, .accumulate = true});
  }
  const Index d_head = model.architecture.d_head;
  for (const auto& [reader, stream] : streams) {
    const auto [head, input] = reader;
    backend.run(ops::Combine{read_as_head(model, head, input, stream, positions),
                             in.of(input, head.head, d_head)});
  }
  for (const HeadEdit& edit : plan.head_edits) {
    if (edit.head.layer == layer && edit.mode == HeadEdit::Mode::Replace)
      backend.run(ops::Combine{edit.values, in.of(edit.input, edit.head.head, d_head)});
  }
  return in;
}

}  // namespace residua
