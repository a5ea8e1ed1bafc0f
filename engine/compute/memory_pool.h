#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "engine/compute/matrix_ref.h"

namespace residua {

/// Keeps freed blocks for reuse: fresh memory costs page faults, or a device synchronisation.
/// Held by a `shared_ptr`, since its buffers may outlive its backend.
class MemoryPool : public std::enable_shared_from_this<MemoryPool> {
 public:
  /// `idle_limit` bytes may be kept idle, and up to four times that while it does not raise the
  /// peak. `allocate` throws `Error` when it cannot.
  MemoryPool(std::function<Buffer(Index)> allocate, Index idle_limit)
      : allocate_(std::move(allocate)), idle_limit_(idle_limit) {}

  Buffer take(Index bytes);
  /// Frees every idle block.
  void trim();

 private:
  void give_back(Buffer block, Index size);
  void free_the_excess();

  std::function<Buffer(Index)> allocate_;
  Index idle_limit_;
  std::mutex mutex_;
  std::multimap<Index, Buffer> idle_;
  Index idle_bytes_ = 0;
  Index used_bytes_ = 0;
  Index most_used_ = 0;
};

}  // namespace residua
