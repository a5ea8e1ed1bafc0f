// A scan's pass over a batch, in three launches. In each, a warp's lanes take neighbouring units,
// and a block's warps share out the rows. Only whole numbers are added atomically, so the sums can
// be repeated exactly.

#include <cstring>
#include <vector>

#include "engine/compute/cuda/kernel_tools.cuh"
#include "engine/compute/levels.h"

namespace residua::cuda {
namespace {

// A block keeps its counts in shared memory through about this many rows.
constexpr Index kRowsABlock = 512;

// The operation's lists, on the device.
struct SurveyLists {
  const ops::SurveyWindow* windows;
  const std::int32_t* priorities;
  const ops::SketchTerm* terms;
  const std::int32_t* term_starts;
  Index n_windows;
};

// Counts, and marks each wanted window with a place of 0. A block takes `each` windows at a time.
__global__ void count_kernel(ops::Survey op, SurveyLists lists, Index each) {
  using namespace levels;
  // Odd widths spread the lanes over the banks.
  __shared__ unsigned counts[kWarp][kBins + 1];
  __shared__ float bars[kWarp][kBars + 1];
  __shared__ bool cleared[kWarps][kWarp];
  const unsigned lane = threadIdx.x % kWarp;
  const unsigned warp = threadIdx.x / kWarp;
  const Index first_unit = Index{blockIdx.x} * kWarp;
  const Index unit = first_unit + lane;
  const bool exists = unit < op.x.cols;
  for (unsigned bin = warp; bin < kBins; bin += kWarps) counts[lane][bin] = 0;
  for (unsigned bar = warp; exists && bar < kBars; bar += kWarps)
    bars[lane][bar] = row_of(op.bars, unit)[bar];
  __syncthreads();

  const std::int32_t salt = salt_of(op.first_unit + unit);
  for (Index i = blockIdx.y * each; i < (blockIdx.y + 1) * each && i < lists.n_windows; ++i) {
    const ops::SurveyWindow window = lists.windows[i];
    bool wanted = false;
    for (Index row = window.counted + warp; exists && row < window.end; row += kWarps) {
      const float x = row_of(op.x, row)[unit];
      atomicAdd(&counts[lane][bin_of(x)], 1U);
      wanted = wanted || clears(bars[lane], x, lists.priorities[row] ^ salt);
    }
    cleared[warp][lane] = wanted;
    __syncthreads();
    if (warp == 0 && exists) {
      for (int other = 1; other < kWarps; ++other) wanted = wanted || cleared[other][lane];
      op.places[unit * lists.n_windows + i] = wanted ? 0 : -1;
    }
    __syncthreads();
  }

  for (unsigned i = warp; i < kWarp && first_unit + i < op.x.cols; i += kWarps) {
    for (unsigned bin = lane; bin < kBins; bin += kWarp) {
      if (counts[i][bin] > 0)
        atomicAdd(&row_of(op.counts, first_unit + i)[bin], static_cast<float>(counts[i][bin]));
    }
  }
}

// A warp to each unit and window.
__global__ void collect_kernel(ops::Survey op, SurveyLists lists) {
  using Count = unsigned long long;
  const unsigned lane = threadIdx.x % kWarp;
  for (Index job = Index{blockIdx.x} * kWarps + threadIdx.x / kWarp;
       job < op.x.cols * lists.n_windows; job += Index{gridDim.x} * kWarps) {
    const Index unit = job % op.x.cols;
    const ops::SurveyWindow window = lists.windows[job / op.x.cols];
    const Index length = window.end - window.first;
    Index place = -1;
    if (Index& mark = op.places[unit * lists.n_windows + job / op.x.cols]; lane == 0 && mark == 0) {
      place = mark = static_cast<Index>(
          atomicAdd(reinterpret_cast<Count*>(op.copied), static_cast<Count>(length)));
    }
    place = warp_reduce(place, Max());
    for (Index i = lane; place >= 0 && i < length; i += kWarp)
      op.copies[place + i] = row_of(op.x, window.first + i)[unit];
  }
}

// The last row of a scan's sketch has the most terms, so the rows go last first.
__global__ void sketch_kernel(ops::Survey op, SurveyLists lists) {
  __shared__ float partial[kWarps][kWarp];
  const unsigned lane = threadIdx.x % kWarp;
  const unsigned warp = threadIdx.x / kWarp;
  const Index unit = Index{blockIdx.x} * kWarp + lane;
  for (Index i = op.sketch.rows - 1 - blockIdx.y; i >= 0; i -= gridDim.y) {
    float sum = 0;
    for (Index term = lists.term_starts[i] + warp;
         unit < op.x.cols && term < lists.term_starts[i + 1]; term += kWarps) {
      const std::int32_t row = lists.terms[term];
      sum += row < 0 ? -row_of(op.x, ~row)[unit] : row_of(op.x, row)[unit];
    }
    partial[warp][lane] = sum;
    __syncthreads();
    if (warp == 0 && unit < op.x.cols) {
      for (int other = 1; other < kWarps; ++other) sum += partial[other][lane];
      row_of(op.sketch, i)[unit] += sum;
    }
    __syncthreads();
  }
}

}  // namespace

void survey(const ops::Survey& op, const Stream& stream) {
  // One upload for all four lists.
  std::vector<std::int32_t> words(op.windows.size_bytes() / 4);
  std::memcpy(words.data(), op.windows.data(), op.windows.size_bytes());
  const auto append = [&](std::span<const std::int32_t> list) {
    words.insert(words.end(), list.begin(), list.end());
    return words.size() - list.size();
  };
  const std::size_t priorities = append(op.priorities);
  const std::size_t terms = append(op.terms);
  const std::size_t term_starts = append(op.term_starts);
  const DeviceArray<std::int32_t> device(stream, std::span<const std::int32_t>(words));
  const SurveyLists lists{reinterpret_cast<const ops::SurveyWindow*>(device.data()),
                          device.data() + priorities, device.data() + terms,
                          device.data() + term_starts, static_cast<Index>(op.windows.size())};
  ops::Survey on_device = op;
  on_device.windows = {};
  on_device.priorities = on_device.terms = on_device.term_starts = {};

  const auto across = static_cast<unsigned>(ceil_div(op.x.cols, kWarp));
  const Index each = ceil_div(lists.n_windows, blocks_for(op.x.rows, kRowsABlock, stream));
  launch(count_kernel, {{across, static_cast<unsigned>(ceil_div(lists.n_windows, each))}, kThreads},
         stream, on_device, lists, each);
  launch(collect_kernel, {blocks_for(op.x.cols * lists.n_windows, kWarps, stream), kThreads},
         stream, on_device, lists);
  constexpr Index kSketchRowsABlock = 8;
  launch(sketch_kernel, {{across, blocks_for(op.sketch.rows, kSketchRowsABlock, stream)}, kThreads},
         stream, on_device, lists);
}

}  // namespace residua::cuda
