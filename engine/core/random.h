#pragma once

#include <cstdint>
#include <numbers>
#include <random>

#include "engine/core/types.h"

namespace residua {

/// The same numbers for a seed on every platform: the standard fixes its engines' output, but not
/// that of its distributions.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// From 0 to `bound` - 1. The modulo's bias is below 2^-32 for any bound that fits 32 bits.
  Index below(Index bound) { return static_cast<Index>(engine_() % bound); }

  float uniform(float low, float high) {
    return low + (high - low) * static_cast<float>(engine_() >> 40) * 0x1p-24F;
  }

  template <class List>
  void shuffle(List& list) {
    for (Index i = std::ssize(list) - 1; i > 0; --i) std::swap(list[i], list[below(i + 1)]);
  }

  /// Of mean 0 and variance 1.
  float normal() {
    const float radius = std::sqrt(-2 * std::log(1 - uniform(0, 1)));
    return radius * std::cos(uniform(0, 2 * std::numbers::pi_v<float>));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace residua
