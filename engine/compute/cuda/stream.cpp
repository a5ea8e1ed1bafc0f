#include "engine/compute/cuda/stream.h"

#include <atomic>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua::cuda {
namespace {

std::atomic<cudaError_t> deferred{cudaSuccess};

Buffer allocate(Index bytes) {
  void* block = nullptr;
  const cudaError_t status = cudaMalloc(&block, bytes);
  if (status == cudaErrorMemoryAllocation) {
    // The card is still sound, so the next caller must not find this error waiting.
    cudaGetLastError();
    throw OutOfMemory(
        "The GPU has no room for another " + byte_size(bytes),
        "Close other models or GPU programs, use a shorter text, or switch to the CPU "
        "(--device cpu)");
  }
  check(status, "allocating memory");
  return {block, [](void* freed) {
            // A queued kernel may still use it, and cudaFree does not promise to wait.
            check_later(cudaDeviceSynchronize());
            check_later(cudaFree(freed));
          }};
}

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

Stream::Stream(const Limits& limits)
    : limits_(limits), pool_(std::make_shared<MemoryPool>(allocate, limits.idle_bytes)) {
  check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "starting");
}

Stream::~Stream() {
  check_later(cudaStreamSynchronize(handle_));
  check_later(cudaStreamDestroy(handle_));
}

Buffer Stream::resident(Index bytes) const {
  try {
    return allocate(bytes);
  } catch (const Error&) {
    pool_->trim();
    return allocate(bytes);
  }
}

Index Stream::free_memory() const {
  pool_->trim();
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring its memory");
  return static_cast<Index>(free);
}

// A copy from pageable memory returns once the bytes have been staged.
void Stream::copy_in(const void* host, void* device, Index bytes) const {
  if (bytes > 0)
    check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, handle_), "receiving data");
}

void Stream::copy_out(const void* device, void* host, Index bytes) const {
  if (bytes > 0)
    check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, handle_),
          "returning results");
  check(cudaStreamSynchronize(handle_), "computing");
}

}  // namespace residua::cuda
