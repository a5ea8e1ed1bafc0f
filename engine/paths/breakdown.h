#pragma once

#include <cmath>
#include <vector>

#include "engine/model/component.h"

namespace residua {

struct Part {
  Component component;
  float value = 0;
  float error = NAN;  ///< The standard error, if the value is a mean over a task's rows.
};

/// A number of the model's own run, and the parts that should add up to it.
struct Breakdown {
  float total = 0;
  std::vector<Part> parts;  ///< In the order of the stream.
  float total_error = NAN;

  /// Zero for a component that has no part.
  float of(const Component& component) const;
  float remainder() const;
};

/// The same, by token.
struct TokenShares {
  float total = 0;
  std::vector<float> shares;  ///< By position, up to the last that can have any.
  float biases = 0;           ///< What belongs to no token.

  float remainder() const;
};

}  // namespace residua
