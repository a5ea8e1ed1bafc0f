#pragma once

#include "engine/units/spaces/unit_space.h"

// Spaces whose units are directions among a layer's neurons. Neither is scanned unless asked for.

namespace residua {

inline constexpr const char* kNegativeSpace = "negative";
inline constexpr const char* kRandomSpace = "random";

/// Each gated neuron with its sign reversed, so that its strongest examples are its most negative.
std::unique_ptr<const UnitSpace> negative_poles();
/// Up to 512 directions of length one in each layer, the same in every model of that width.
std::unique_ptr<const UnitSpace> random_directions();

}  // namespace residua
