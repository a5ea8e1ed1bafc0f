#include "engine/compute/cuda/errors.h"

#include <atomic>

#include "engine/core/error.h"

namespace residua::cuda {
namespace {

std::atomic<cudaError_t> deferred{cudaSuccess};

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) {
    status = deferred.exchange(cudaSuccess);
    doing = "releasing memory";
  }
  if (status == cudaSuccess) return;
  const bool outdated =
      status == cudaErrorInsufficientDriver || status == cudaErrorUnsupportedPtxVersion;
  throw Error(std::string("The GPU failed while ") + doing + ": " + cudaGetErrorString(status),
              outdated ? "Update the NVIDIA driver, or build Residua with an older CUDA toolkit"
              : status == cudaErrorMemoryAllocation
                  ? "Close other GPU programs, or switch to the CPU (--device cpu)"
                  : "Run 'residua doctor', or switch to the CPU (--device cpu)");
}

void check_later(cudaError_t status) noexcept {
  if (status != cudaSuccess) deferred = status;
}

}  // namespace residua::cuda
