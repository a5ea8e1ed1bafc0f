#pragma once

#include <mutex>
#include <vector>

#include <cuda_runtime.h>

#include "engine/compute/ops.h"

namespace residua::cuda {

/// Holds back copies and additions, so that those which follow each other share one launch. A batch
/// makes one for each of its rows, and starting a kernel takes far longer than such a copy does.
class CopyQueue {
 public:
  /// As many as fit among a kernel's parameters.
  static constexpr std::size_t kMost = 40;

  /// A launch has at most `blocks` blocks for each copy.
  CopyQueue(cudaStream_t stream, Index blocks) : stream_(stream), blocks_(blocks) {}

  /// First launches those that are waiting, if this one depends on any of them.
  cudaError_t add(const ops::Combine& op);
  /// Must come before any other use of the stream.
  cudaError_t launch();

 private:
  cudaError_t launch_locked();

  cudaStream_t stream_;
  Index blocks_;
  std::mutex mutex_;
  std::vector<ops::Combine> waiting_;
};

}  // namespace residua::cuda
