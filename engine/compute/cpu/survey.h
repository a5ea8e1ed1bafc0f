#pragma once

#include <cstdint>
#include <span>

#include "engine/core/types.h"

/// The vector loops of a scan's selection, which runs on the host whatever the backend.
namespace residua::cpu {

struct Clearing {
  Index samples = 0;  ///< How many positions were written.
  Index peak = -1;    ///< The first position of the largest value, if that clears the peak's bar.
};

/// Writes the position of each value of `x` that clears one of a unit's bars for samples. A value's
/// priority is its entry of `priorities` XOR `salt`.
Clearing find_clearing(const float* bars, std::span<const float> x, const std::int32_t* priorities,
                       std::int32_t salt, std::int32_t* positions);

struct Extremes {
  float least = 0;
  float most = 0;
};

/// Widens `so_far` to take in each finite value.
Extremes extremes_of(std::span<const float> x, Extremes so_far = {});

/// Stands for an infinity, a NaN, or any other value that does not fit.
constexpr std::int16_t kNotANumber = -32768;
/// Rounds each value times `factor` to the nearest integer, and subtracts `centre`.
void round_to_steps(std::span<const float> x, float factor, int centre, std::int16_t* steps);

}  // namespace residua::cpu
