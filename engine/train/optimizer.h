#pragma once

#include "engine/train/parameters.h"

namespace residua::train {

/// AdamW, with the gradient clipped by its whole length. Gains and biases do not decay.
struct Optimizer {
  explicit Optimizer(const Parameters& of)
      : parameters(of), gradient(of.make_block()), mean(of.make_block()), square(of.make_block()) {}

  /// Steps count from 1. Returns the gradient's length; if that is not finite, nothing changes.
  double step(const Schedule& schedule, Index step) const;

  const Parameters& parameters;
  Tensor gradient;
  Tensor mean;
  Tensor square;
};

}  // namespace residua::train
