#include "engine/compute/cuda/pinned_memory.h"

#include <bit>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua::cuda {

Index pinned_size_for(Index bytes) {
  return static_cast<Index>(std::bit_ceil(std::max<std::uint64_t>(bytes, 256 << 10)));
}

Buffer allocate_pinned(Index bytes) {
  void* block = nullptr;
  const cudaError_t status = cudaHostAlloc(&block, bytes, cudaHostAllocDefault);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw OutOfMemory(
        "There is not enough memory to set aside " + byte_size(bytes) + " for the GPU",
        "Close other programs, or switch to the CPU (--device cpu)");
  }
  check(status, "setting host memory aside");
  return {block, [](void* freed) { check_later(cudaFreeHost(freed)); }};
}

Event::Event() { check(cudaEventCreateWithFlags(&handle_, cudaEventDisableTiming), "copying"); }

Event::~Event() {
  check_later(cudaEventSynchronize(handle_));
  check_later(cudaEventDestroy(handle_));
}

void Event::record(cudaStream_t stream) const {
  check(cudaEventRecord(handle_, stream), "copying");
}

bool Event::has_passed() const {
  const cudaError_t status = cudaEventQuery(handle_);
  if (status != cudaErrorNotReady) check(status, "computing");
  return status == cudaSuccess;
}

void Event::wait() const { check(cudaEventSynchronize(handle_), "computing"); }

std::unique_ptr<UploadBlocks::Block> UploadBlocks::take(Index bytes) {
  constexpr Index kMostOnTheirWay = 128 << 20;
  const Index size = pinned_size_for(bytes);
  std::unique_lock lock(mutex_);
  auto& alike = blocks_[size];
  if (alike.empty() ||
      (std::ssize(alike) * size < kMostOnTheirWay && !alike.front()->read.has_passed()))
    return std::make_unique<Block>(size);
  std::unique_ptr<Block> block = std::move(alike.front());
  alike.pop_front();
  lock.unlock();
  block->read.wait();
  return block;
}

void UploadBlocks::give_back(std::unique_ptr<Block> block) {
  const std::lock_guard lock(mutex_);
  const Index size = block->size;
  blocks_[size].push_back(std::move(block));
}

}  // namespace residua::cuda
