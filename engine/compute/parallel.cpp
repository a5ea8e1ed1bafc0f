#include "engine/compute/parallel.h"

#include <atomic>
#include <exception>

#include <omp.h>

namespace residua {

void parallel_for(Index count, int threads, const std::function<void(Index)>& body) {
  // oneDNN shares this pool. The count keeps its products on one thread when the loop is serial.
  omp_set_num_threads(1);
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (count > 1)
  for (Index i = 0; i < count; ++i) {
    if (failed) continue;
    try {
      body(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace residua
