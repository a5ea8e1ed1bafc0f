#pragma once

#include <compare>
#include <string>

#include "engine/compute/ops.h"

namespace residua {

/// The key of the space of MLP neurons.
inline constexpr const char* kNeuronSpace = "neuron";

struct Unit {
  std::string space;
  Index layer = 0;
  Index index = 0;

  auto operator<=>(const Unit&) const = default;
  /// "9.652"
  std::string name() const;
};

}  // namespace residua
