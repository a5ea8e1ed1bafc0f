#pragma once

#include <optional>

#include "engine/core/types.h"

namespace residua::study {

/// What is expected of one arm.
struct ExpectedArm {
  double share = 0;
  Index seeds = 1;
  double seed_deviation = 0;  ///< Of the true share, from one seed to another.
};

/// The exact chance that Fisher's two-sided test rejects, with `n` units in each arm.
double fisher_power(double a, double b, Index n, double alpha = 0.05);
/// Of the test that the report makes, at 5%. With several seeds it is from a seeded simulation,
/// good to about 0.02: formulas for the t test promise too much when there are only a few.
double power_of(const ExpectedArm& a, const ExpectedArm& b, Index n);
/// The fewest units for each arm that reach this power. Nothing if `most` would not.
std::optional<Index> sample_for(const ExpectedArm& a, const ExpectedArm& b, double power,
                                Index most);

}  // namespace residua::study
