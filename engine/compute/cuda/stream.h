#pragma once

#include <span>

#include <cuda_runtime.h>

#include "engine/compute/matrix_ref.h"
#include "engine/compute/memory_pool.h"

namespace residua::cuda {

/// Throws an `Error` that says what was being done, unless `status` is success.
void check(cudaError_t status, const char* doing);
/// For destructors: a failure is thrown by the next `check`.
void check_later(cudaError_t status) noexcept;

/// Tests lower these, to reach the paths that large inputs take.
struct Limits {
  Index idle_bytes = Index{2} << 30;  ///< Kept in the pool.
  Index scratch_values = 64 << 20;    ///< Of an operation's working matrix, where it can be cut up.
  Index blocks = 65535;               ///< Along one axis of a grid.
};

/// All of a backend's work goes down one stream, in order. That is why a pooled block can be given
/// out again while a kernel that uses it is still waiting to run.
class Stream {
 public:
  explicit Stream(const Limits& limits);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  cudaStream_t handle() const { return handle_; }
  const Limits& limits() const { return limits_; }

  Buffer scratch(Index bytes) const { return pool_->take(bytes > 0 ? bytes : 1); }
  Buffer resident(Index bytes) const;
  /// Empties the pool first, so that its idle blocks count as free.
  Index free_memory() const;

  /// `host` may change as soon as this returns.
  void copy_in(const void* host, void* device, Index bytes) const;
  /// Waits for all the work so far.
  void copy_out(const void* device, void* host, Index bytes) const;

 private:
  Limits limits_;
  std::shared_ptr<MemoryPool> pool_;
  cudaStream_t handle_ = nullptr;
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
