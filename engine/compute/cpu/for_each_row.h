#pragma once

#include <algorithm>

#include "engine/compute/cpu/simd.h"
#include "engine/compute/parallel.h"

namespace residua::cpu {

/// Rows go out in batches large enough to be worth waking a thread for.
template <class Body>
void for_each_row(Index rows, Index cost_of_row, int threads, Body body) {
  const Index batch = std::max<Index>(16384 / std::max<Index>(cost_of_row, 1), 1);
  const Simd& vectors = simd();
  parallel_for(ceil_div(rows, batch), threads, [&](Index job) {
    for (Index row = job * batch; row < std::min(rows, (job + 1) * batch); ++row) {
      body(vectors, row);
    }
  });
}

}  // namespace residua::cpu
