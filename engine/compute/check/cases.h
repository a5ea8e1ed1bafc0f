#pragma once

#include "engine/compute/check/trial.h"

namespace residua::check {

struct Case {
  const char* name;
  /// Runs the operation in each of its forms, with `n` as its sizes.
  void (*run)(Trial& trial, Index n);
  bool follows_precision = false;
};

std::vector<Case> training_cases();
/// Every operation of the seam has at least one.
const std::vector<Case>& all_cases();

}  // namespace residua::check
