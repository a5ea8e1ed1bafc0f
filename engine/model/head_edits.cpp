#include "engine/model/head_edits.h"

#include <map>

#include "engine/model/head_reader.h"

namespace residua {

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
    backend.run(ops::Combine{HeadReader(model, head, input).read(stream, positions),
                             in.of(input, head.head, d_head)});
  }
  for (const HeadEdit& edit : plan.head_edits) {
    if (edit.head.layer == layer && edit.mode == HeadEdit::Mode::Replace)
      backend.run(ops::Combine{edit.values, in.of(edit.input, edit.head.head, d_head)});
  }
  return in;
}

}  // namespace residua
