#include "engine/model/folding.h"

#include "engine/model/head_reader.h"

namespace residua {

Tensor mixed_constant(const Model& model, Index layer) {
  Backend& backend = *model.backend;
  const HeadReader values(model, layer, HeadInput::V);
  const auto& [matrix, bias] = values.projection;
  const Tensor constant = bias ? backend.clone(bias) : backend.zeros(1, matrix.cols);
  if (values.norm.bias)
    backend.run(
        ops::Product{.a = values.norm.bias, .b = matrix, .out = constant, .accumulate = true});
  return ungrouped(model, {.v = constant}).v;
}

bool centres_writes(const Architecture& architecture) {
  return architecture.norm == NormKind::Layer && architecture.final_norm == NormKind::Layer;
}

}  // namespace residua
