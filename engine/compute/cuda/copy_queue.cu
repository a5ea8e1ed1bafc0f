#include "engine/compute/cuda/copy_queue.h"
#include "engine/compute/cuda/kernel_tools.cuh"

namespace residua::cuda {
namespace {

// A warp copies this many neighbouring columns of one row at a time.
constexpr Index kCopyStretch = 256;

struct Copies {
  ops::Combine each[CopyQueue::kMost];
};

__global__ void copies_kernel(Copies copies) {
  const ops::Combine op = copies.each[blockIdx.y];
  const Index across = (op.out.cols + kCopyStretch - 1) / kCopyStretch;
  for (Index job = Index{blockIdx.x} * kWarps + threadIdx.x / kWarp; job < op.out.rows * across;
       job += Index{gridDim.x} * kWarps) {
    const Index row = job / across;
    const Index first = (job - row * across) * kCopyStretch;
    float* const out = row_of(op.out, row);
    for (Index col = first + threadIdx.x % kWarp; col < first + kCopyStretch && col < op.out.cols;
         col += kWarp)
      out[col] = op.scale * load(op.x, row, col) + (op.accumulate ? out[col] : 0);
  }
}

// The bytes of a matrix: runs of `length`, `stride` apart, from `begin` up to `end`.
struct Region {
  explicit Region(const ConstMatrixRef& x)
      : begin(reinterpret_cast<std::intptr_t>(x.data)),
        end(reinterpret_cast<std::intptr_t>(x.at(x.rows - 1, x.cols - 1)) + width_of(x.type)),
        length(x.cols * width_of(x.type)),
        stride(x.col_stride == 1 ? x.row_stride * width_of(x.type) : 0) {}

  // It knows two ways to lie apart: one after the other, and side by side in one matrix.
  bool may_overlap(const Region& other) const {
    if (end <= other.begin || other.end <= begin) return false;
    if (stride == 0 || stride != other.stride) return true;
    const Index shift = ((other.begin - begin) % stride + stride) % stride;
    return shift < length || shift + other.length > stride;
  }

  Index begin, end, length, stride;
};

bool depend_on_each_other(const ops::Combine& a, const ops::Combine& b) {
  const Region written(a.out);
  return written.may_overlap(Region(b.out)) || written.may_overlap(Region(b.x)) ||
         Region(a.x).may_overlap(Region(b.out));
}

}  // namespace

cudaError_t CopyQueue::add(const ops::Combine& op) {
  if (op.out.rows == 0 || op.out.cols == 0) return cudaSuccess;
  const std::lock_guard lock(mutex_);
  const auto blocks_it = [&](const ops::Combine& other) { return depend_on_each_other(op, other); };
  if (waiting_.size() == kMost || std::any_of(waiting_.begin(), waiting_.end(), blocks_it)) {
    if (const cudaError_t status = launch_locked(); status != cudaSuccess) return status;
  }
  waiting_.push_back(op);
  return cudaSuccess;
}

cudaError_t CopyQueue::launch() {
  const std::lock_guard lock(mutex_);
  return launch_locked();
}

cudaError_t CopyQueue::launch_locked() {
  if (waiting_.empty()) return cudaSuccess;
  Copies copies{};
  Index jobs = 0;
  for (std::size_t i = 0; i < waiting_.size(); ++i) {
    copies.each[i] = waiting_[i];
    jobs = std::max(jobs, waiting_[i].out.rows * ceil_div(waiting_[i].out.cols, kCopyStretch));
  }
  // Enough blocks to fill any card. More would only stand idle beside the smaller copies.
  constexpr Index kEnough = 2048;
  cudaLaunchConfig_t config{};
  config.gridDim = {static_cast<unsigned>(std::min({ceil_div(jobs, kWarps), blocks_, kEnough})),
                    static_cast<unsigned>(waiting_.size())};
  config.blockDim = kThreads;
  config.stream = stream_;
  waiting_.clear();
  return cudaLaunchKernelEx(&config, copies_kernel, copies);
}

}  // namespace residua::cuda
