#include "engine/model/folding.h"

#include "engine/model/head_edits.h"

namespace residua {

Tensor value_constant(const Model& model, Index layer) {
  Backend& backend = *model.backend;
  const LayerWeights& w = model.weights.layers[layer];
  const Index width = w.v.matrix.cols;
  Tensor constant =
      w.v.bias ? backend.clone(w.v.bias) : backend.upload(std::vector<float>(width), width);
  if (w.ln1.bias) {
    backend.run(
        ops::Product{.a = w.ln1.bias, .b = w.v.matrix, .out = constant, .accumulate = true});
  }
  return constant;
}

Tensor mixed_constant(const Model& model, Index layer) {
  return ungrouped(model, {.v = value_constant(model, layer)}).v;
}

bool centres_writes(const Architecture& architecture) {
  return architecture.norm == NormKind::Layer && architecture.final_norm == NormKind::Layer;
}

}  // namespace residua
