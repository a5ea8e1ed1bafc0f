#include "engine/compute/memory_pool.h"

#include <algorithm>
#include <bit>

#include "engine/core/error.h"

namespace residua {
namespace {

// Eight sizes between powers of two, so that a prompt one token longer reuses the same blocks.
Index size_class(Index bytes) {
  const auto power = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  const Index step = std::max<Index>(power / 8, 256);
  return ceil_div(bytes, step) * step;
}

}  // namespace

Buffer MemoryPool::take(Index bytes) {
  Index size = size_class(bytes);
  Buffer block;
  {
    const std::lock_guard lock(mutex_);
    // A somewhat larger block will do, or work that varies in size would hold a set for each size.
    if (const auto idle = idle_.lower_bound(size);
        idle != idle_.end() && idle->first <= size + size / 3) {
      size = idle->first;
      block = std::move(idle_.extract(idle).mapped());
      idle_bytes_ -= size;
    }
    used_bytes_ += size;
    free_the_excess();
    used_bytes_ -= size;
  }
  if (!block) {
    try {
      block = allocate_(size);
    } catch (const Error&) {
      trim();
      block = allocate_(size);
    }
  }
  const std::lock_guard lock(mutex_);
  used_bytes_ += size;
  most_used_ = std::max(most_used_, used_bytes_);
  return {block.get(), [pool = shared_from_this(), block, size](void*) mutable {
            pool->give_back(std::move(block), size);
          }};
}

void MemoryPool::trim() {
  const std::lock_guard lock(mutex_);
  idle_.clear();
  idle_bytes_ = 0;
}

void MemoryPool::give_back(Buffer block, Index size) {
  const std::lock_guard lock(mutex_);
  used_bytes_ -= size;
  if (size > 4 * idle_limit_) return;
  // Make room rather than refuse, or sizes that are no longer used would fill the pool for good.
  idle_bytes_ += size;
  free_the_excess();
  idle_.emplace(size, std::move(block));
}

void MemoryPool::free_the_excess() {
  const Index allowed = std::clamp(most_used_ - used_bytes_, idle_limit_, 4 * idle_limit_);
  while (idle_bytes_ > allowed && !idle_.empty()) {
    const auto largest = std::prev(idle_.end());
    idle_bytes_ -= largest->first;
    idle_.erase(largest);
  }
}

}  // namespace residua
