#pragma once

// Choosing the largest entries of a row, with a block to the row.

#include "engine/compute/cuda/kernel_tools.cuh"

namespace residua::cuda {

using Rank = unsigned long long;

/// One number that orders by value, and ties by the lower column. No two columns share one, so
/// even a row of NaNs gives distinct columns that exist.
__device__ inline Rank rank_of(float value, Index col) {
  const unsigned bits = __float_as_uint(value == 0 ? 0.0F : value);
  const unsigned ordered = bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
  return Rank{ordered} << 32 | (0x7FFFFFFFU - static_cast<unsigned>(col));
}

/// Thread 0 calls `use(place, column)` for each of the `k` largest in turn. Every thread gets the
/// rank of the last.
template <class Use>
__device__ Rank select_top(const float* x, Index cols, Index k, Rank* partial, Use use) {
  // Each thread offers the best of its own columns that is left, and looks again only when it wins.
  const auto best_below = [&](Rank bound) {
    Rank best = 0;
    for (Index col = threadIdx.x; col < cols; col += kThreads) {
      const Rank rank = rank_of(x[col], col);
      if (rank < bound && rank > best) best = rank;
    }
    return best;
  };
  Rank taken = ~Rank{0};
  Rank offer = taken;
  for (Index place = 0; place < k; ++place) {
    if (offer == taken) offer = best_below(taken);
    taken = block_reduce(offer, Max(), partial);
    if (threadIdx.x == 0)
      use(place, static_cast<std::int32_t>(0x7FFFFFFFU - static_cast<unsigned>(taken)));
  }
  return taken;
}

}  // namespace residua::cuda
