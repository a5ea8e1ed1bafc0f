#pragma once

#include <span>

#include "engine/compute/cuda/copy_queue.h"
#include "engine/compute/cuda/pinned_memory.h"
#include "engine/compute/memory_pool.h"

namespace residua::cuda {

/// Tests lower these, to reach the paths that large inputs take.
struct Limits {
  Index idle_bytes = Index{2} << 30;  ///< Kept in the pool.
  Index scratch_values = 64 << 20;    ///< Of an operation's working matrix, where it can be cut up.
  Index blocks = 65535;               ///< Along one axis of a grid.
  Index many_scores = 4 << 20;  ///< From here on, attention in float32 too goes through cuBLAS.
};

/// All of a backend's work goes down one stream, in order. That is why a pooled block can be given
/// out again while a kernel that uses it is still waiting to run. Any thread may call any function:
/// each makes the stream's card the thread's current one.
class Stream {
 public:
  explicit Stream(const Limits& limits, int card = 0);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// For work that is to follow all that has been asked for so far.
  cudaStream_t handle() const;
  const Limits& limits() const { return limits_; }
  int card() const { return card_; }
  void select_card() const;

  Buffer scratch(Index bytes) const { return pool_->take(bytes > 0 ? bytes : 1); }
  Buffer resident(Index bytes) const;
  /// Empties the pool first, so that its idle blocks count as free.
  Index free_memory() const;

  void combine(const ops::Combine& op) const;

  /// `host` may change as soon as this returns.
  void copy_in(const void* host, void* device, Index bytes) const;
  void fill(void* device, Index bytes, const std::function<void(char*)>& write) const;
  /// Waits for all the work so far.
  void copy_out(const void* device, void* host, Index bytes) const;
  Download start_download(const void* device, Index bytes) const;

 private:
  Limits limits_;
  int card_;
  cudaStream_t handle_ = nullptr;
  std::shared_ptr<CopyQueue> copies_;
  std::shared_ptr<MemoryPool> pool_;
  std::shared_ptr<MemoryPool> download_pool_;
  mutable UploadBlocks upload_blocks_;
};

/// A short-lived array on the device.
template <class T>
class DeviceArray {
 public:
  DeviceArray(const Stream& stream, std::size_t count)
      : stream_(stream),
        bytes_(static_cast<Index>(count * sizeof(T))),
        buffer_(stream.scratch(bytes_)) {}
  DeviceArray(const Stream& stream, std::span<const T> host) : DeviceArray(stream, host.size()) {
    stream.copy_in(host.data(), data(), bytes_);
  }

  T* data() const { return static_cast<T*>(buffer_.get()); }
  void copy_to(std::span<T> host) const { stream_.copy_out(data(), host.data(), bytes_); }

 private:
  const Stream& stream_;
  Index bytes_;
  Buffer buffer_;
};

}  // namespace residua::cuda
