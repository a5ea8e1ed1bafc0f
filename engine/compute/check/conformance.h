#pragma once

#include <span>

#include "engine/compute/backend.h"

/// The one suite that every backend must pass, against the reference backend.
namespace residua::check {

enum class Scope {
  SelfTest,    ///< Every case at an awkward size, and at an aligned one as real models have.
  Full,        ///< The aligned size, and sizes 1, 31, 33 and 257, packed and strided.
  FarOffsets,  ///< Offsets past 2^31. Takes 8.6 GB of address space, and touches little of it.
};

struct Outcome {
  std::string name;
  double error = 0;
  double tolerance = 0;

  bool passed() const { return error <= tolerance; }
  /// "attention, size 33, strided: off by 1.2e-07 (2e-05 is allowed)"
  std::string summary() const;
};

/// The largest of |actual - expected| / (1 + |expected|). Infinite if either side has a NaN, or
/// if there is nothing to compare.
double relative_error(std::span<const float> actual, std::span<const float> expected);

/// What products in this precision may be off by.
double tolerance_of(Precision precision);

/// A failure of the device itself is thrown.
std::vector<Outcome> run_suite(Backend& backend, Scope scope);

}  // namespace residua::check
