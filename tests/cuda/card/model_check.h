#pragma once

#include "engine/compute/check/conformance.h"
#include "engine/model/model.h"

namespace residua::test {

/// GPT-2's form, at any size.
Architecture gpt2_shaped(Index layers, Index heads, Index d_head, Index vocabulary);

/// The same seeded weights on any backend, gains and biases included.
Model random_model(const Architecture& architecture, const std::shared_ptr<Backend>& backend);

/// Every site and loss of two small models, against the reference backend.
std::vector<check::Outcome> check_small_models(const std::shared_ptr<Backend>& backend);

}  // namespace residua::test
