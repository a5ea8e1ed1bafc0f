#pragma once

#include "engine/compute/check/trial.h"

namespace residua::check {

/// Which of a backend's precisions decides the error that a case is allowed.
enum class Rounds { Nothing, Products, Attention };

struct Case {
  const char* name;
  /// Runs the operation in each of its forms, with `n` as its sizes.
  void (*run)(Trial& trial, Index n);
  Rounds rounds = Rounds::Nothing;
};

std::vector<Case> training_cases();
std::vector<Case> sparse_cases();
/// Every operation of the seam has at least one.
const std::vector<Case>& all_cases();

}  // namespace residua::check
