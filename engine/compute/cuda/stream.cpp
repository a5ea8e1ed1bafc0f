#include "engine/compute/cuda/stream.h"

#include <cstring>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua::cuda {
namespace {

// The driver sends a copy of this size along with its commands, and never waits for the card.
constexpr Index kSmallUpload = 64 << 10;
constexpr Index kIdleDownloadBytes = 512 << 20;

// The block may outlive its stream, and be freed by any thread.
Buffer allocate(Index bytes, int card, const std::shared_ptr<CopyQueue>& copies) {
  check(cudaSetDevice(card), "allocating memory");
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
  return {block, [card, copies](void* freed) {
            // Queued work may still use it, and cudaFree does not promise to wait.
            check_later(cudaSetDevice(card));
            check_later(copies->launch());
            check_later(cudaDeviceSynchronize());
            check_later(cudaFree(freed));
          }};
}

}  // namespace

Stream::Stream(const Limits& limits, int card) : limits_(limits), card_(card) {
  select_card();
  check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "starting");
  copies_ = std::make_shared<CopyQueue>(handle_, limits.blocks);
  pool_ = std::make_shared<MemoryPool>(
      [card, copies = copies_](Index bytes) { return allocate(bytes, card, copies); },
      limits.idle_bytes);
  download_pool_ = std::make_shared<MemoryPool>(allocate_pinned, kIdleDownloadBytes);
}

Stream::~Stream() {
  check_later(cudaSetDevice(card_));
  check_later(copies_->launch());
  check_later(cudaStreamSynchronize(handle_));
  check_later(cudaStreamDestroy(handle_));
}

void Stream::select_card() const { check(cudaSetDevice(card_), "starting"); }

cudaStream_t Stream::handle() const {
  select_card();
  check(copies_->launch(), "starting a kernel");
  return handle_;
}

Buffer Stream::resident(Index bytes) const {
  try {
    return allocate(bytes, card_, copies_);
  } catch (const Error&) {
    pool_->trim();
    return allocate(bytes, card_, copies_);
  }
}

Index Stream::free_memory() const {
  pool_->trim();
  select_card();
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measuring its memory");
  return static_cast<Index>(free);
}

void Stream::combine(const ops::Combine& op) const {
  select_card();
  check(copies_->add(op), "starting a kernel");
}

void Stream::copy_in(const void* host, void* device, Index bytes) const {
  if (bytes == 0) return;
  if (bytes <= kSmallUpload) {
    return check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, handle()),
                 "receiving data");
  }
  for (Index first = 0; first < bytes; first += Backend::kMostFilled) {
    const Index count = std::min(Backend::kMostFilled, bytes - first);
    fill(static_cast<char*>(device) + first, count,
         [&](char* block) { std::memcpy(block, static_cast<const char*>(host) + first, count); });
  }
}

void Stream::fill(void* device, Index bytes, const std::function<void(char*)>& write) const {
  expect(bytes <= Backend::kMostFilled, "one fill fits a pinned block");
  select_card();
  auto block = upload_blocks_.take(bytes);
  write(static_cast<char*>(block->memory.get()));
  check(cudaMemcpyAsync(device, block->memory.get(), bytes, cudaMemcpyHostToDevice, handle()),
        "receiving data");
  block->read.record(handle_);
  upload_blocks_.give_back(std::move(block));
}

void Stream::copy_out(const void* device, void* host, Index bytes) const {
  if (bytes > 0)
    check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, handle()),
          "returning results");
  check(cudaStreamSynchronize(handle()), "computing");
}

Download Stream::start_download(const void* device, Index bytes) const {
  if (bytes == 0) return [] { return nullptr; };
  struct Transfer {
    Buffer memory;
    Event written;
  };
  select_card();
  const auto transfer = std::make_shared<Transfer>();
  transfer->memory = download_pool_->take(pinned_size_for(bytes));
  check(cudaMemcpyAsync(transfer->memory.get(), device, bytes, cudaMemcpyDeviceToHost, handle()),
        "returning results");
  transfer->written.record(handle_);
  return [transfer] {
    transfer->written.wait();
    return transfer->memory.get();
  };
}

}  // namespace residua::cuda
