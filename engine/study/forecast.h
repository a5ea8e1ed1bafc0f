#pragma once

#include "engine/study/plan.h"

namespace residua::study {

/// How narrow the intervals can be, and how long it takes.
std::string forecast_of(const Plan& plan);

/// Of the primary contrast, if the plan's expectation is right.
struct PlannedPower {
  double power = 0;
  std::optional<Index> needed;  ///< Units for each arm, if any sample that a study allows will do.
};

/// Nothing in a study of one arm.
std::optional<PlannedPower> power_of(const Plan& plan);
/// Empty in a study of one arm.
std::string power_in_words(const Plan& plan);

}  // namespace residua::study
