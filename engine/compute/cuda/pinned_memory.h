#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "engine/compute/backend.h"
#include "engine/compute/cuda/errors.h"

namespace residua::cuda {

/// Pinning memory is slow, so few sizes are asked for.
Index pinned_size_for(Index bytes);
/// Host memory that a card reads and writes by itself, while the host goes on.
Buffer allocate_pinned(Index bytes);

/// A point in a stream.
class Event {
 public:
  Event();
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  /// Waits, so that memory which is released after it is no longer in use.
  ~Event();

  void record(cudaStream_t stream) const;
  bool has_passed() const;
  void wait() const;

 private:
  cudaEvent_t handle_ = nullptr;
};

/// The pinned blocks that uploads go through. Their sizes are powers of two.
class UploadBlocks {
 public:
  struct Block {
    explicit Block(Index bytes) : size(bytes), memory(allocate_pinned(bytes)) {}

    Index size;
    Buffer memory;
    Event read;  ///< When the card has read it.
  };

  /// One that the card has finished with. It waits only if many are already on their way.
  std::unique_ptr<Block> take(Index bytes);
  void give_back(std::unique_ptr<Block> block);

 private:
  std::mutex mutex_;
  std::map<Index, std::deque<std::unique_ptr<Block>>> blocks_;  // by size, oldest first
};

}  // namespace residua::cuda
