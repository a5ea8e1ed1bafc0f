#pragma once

#include <vector>

#include "engine/compute/backend.h"
#include "engine/model/weights.h"

namespace residua {

/// What a layer's linear map reads. The last step in making it may be left for the backend to fuse
/// with the product.
struct LinearInput {
  Tensor x;
  decltype(ops::Projection::before) step;
  std::vector<Tensor> held;  ///< What the step reads, if nothing else keeps it alive.

  /// Takes the step, if it has not been taken.
  const Tensor& made(Backend& backend);
};

Tensor project(Backend& backend, const LinearInput& input, const Linear& map);
/// The same, where nothing but the residual stream wants the result.
void project_onto(Backend& backend, const LinearInput& input, const Linear& map,
                  const MatrixRef& residual);
/// Maps that lie end to end in memory take one product. The results' rows may then be strided.
std::vector<Tensor> project(Backend& backend, LinearInput input,
                            std::span<const Linear* const> maps);

}  // namespace residua
