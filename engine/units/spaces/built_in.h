#pragma once

#include "engine/units/spaces/unit_space.h"

namespace residua {

/// Neurons, the same after SoLU's LayerNorm, and heads. The registry starts with these.
std::vector<std::unique_ptr<const UnitSpace>> built_in_spaces();

}  // namespace residua
