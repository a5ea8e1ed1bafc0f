#pragma once

#include <algorithm>
#include <chrono>
#include <functional>

/// The least seconds that `work` took.
inline double best_of(int runs, const std::function<void()>& work) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}
