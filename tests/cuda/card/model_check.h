#pragma once

#include "engine/compute/check/conformance.h"
#include "tests/cuda/card/random_model.h"

namespace residua::test {

/// Every site and loss of three small models, against the reference backend, and the losses again
/// when nothing is kept, so that operations are fused. One has weights of the precision's own type.
std::vector<check::Outcome> check_small_models(const std::shared_ptr<Backend>& backend);

}  // namespace residua::test
