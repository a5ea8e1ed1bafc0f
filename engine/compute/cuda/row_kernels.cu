// Kernels that reduce along a row: a block to a row, or a warp to a short one.

#include <cstring>
#include <vector>

#include "engine/compute/cuda/ranks.cuh"

namespace residua::cuda {
namespace {

__global__ void normalize_kernel(ops::Normalize op, Destination out) {
  __shared__ float partial[kWarps];
  const Index cols = op.x.cols;
  const auto count = static_cast<float>(cols);
  for (Index row = blockIdx.x; row < op.x.rows; row += gridDim.x) {
    const float* x = row_of(op.x, row);
    const float mean = op.kind == ops::NormKind::Layer
                           ? row_sum(cols, partial, [&](Index col) { return x[col]; }) / count
                           : 0;
    float scale = 1;
    if (op.scale_given) {
      scale = *row_of(op.scale, row);
    } else if (op.kind != ops::NormKind::None) {
      const float squares =
          row_sum(cols, partial, [&](Index col) { return (x[col] - mean) * (x[col] - mean); });
      scale = sqrtf(squares / count + op.epsilon);
    }
    if (op.scale.data != nullptr && !op.scale_given && threadIdx.x == 0)
      *row_of(op.scale, row) = scale;
    for (Index col = threadIdx.x; col < cols; col += kThreads) {
      const float gain = op.gain.data != nullptr ? row_of(op.gain, 0)[col] : 1;
      const float bias = op.bias.data != nullptr ? row_of(op.bias, 0)[col] : 0;
      store(out, row, col, (x[col] - mean) / scale * gain + bias);
    }
  }
}

__global__ void solu_kernel(ops::Activate op, Destination out) {
  __shared__ float partial[kWarps];
  for (Index row = blockIdx.x; row < op.x.rows; row += gridDim.x) {
    const float* x = row_of(op.x, row);
    const float largest = row_max(x, op.x.cols, partial);
    const float total =
        row_sum(op.x.cols, partial, [&](Index col) { return expf(x[col] - largest); });
    for (Index col = threadIdx.x; col < op.x.cols; col += kThreads) {
      const float multiplier = op.multiplier.data != nullptr ? row_of(op.multiplier, row)[col] : 1;
      store(out, row, col, x[col] * expf(x[col] - largest) / total * multiplier);
    }
  }
}

__global__ void top_k_kernel(ConstMatrixRef x, Index k, std::int32_t* columns, float* values) {
  __shared__ Rank partial[kWarps];
  for (Index row = blockIdx.x; row < x.rows; row += gridDim.x) {
    select_top(row_of(x, row), x.cols, k, partial, [&](Index place, std::int32_t col) {
      columns[row * k + place] = col;
      values[row * k + place] = row_of(x, row)[col];
    });
  }
}

struct Predictions {
  const std::int32_t* targets;
  float* target_log_probs;
  Index top_k;
  std::int32_t* top_ids;
  float* top_log_probs;
};

__global__ void predict_kernel(ConstMatrixRef logits, Predictions out) {
  __shared__ float partial[kWarps];
  __shared__ Rank partial_ranks[kWarps];
  for (Index row = blockIdx.x; row < logits.rows; row += gridDim.x) {
    const float* x = row_of(logits, row);
    const float largest = row_max(x, logits.cols, partial);
    const float log_sum =
        logf(row_sum(logits.cols, partial, [&](Index col) { return expf(x[col] - largest); }));
    // The largest goes first: logits near 1,000 have no digits to spare for the log.
    const auto log_prob = [&](Index col) { return x[col] - largest - log_sum; };
    if (threadIdx.x == 0)
      out.target_log_probs[row] = out.targets[row] < 0 ? NAN : log_prob(out.targets[row]);

    select_top(x, logits.cols, out.top_k, partial_ranks, [&](Index place, std::int32_t col) {
      out.top_ids[row * out.top_k + place] = col;
      out.top_log_probs[row * out.top_k + place] = log_prob(col);
    });
  }
}

__global__ void block_norms_kernel(ops::BlockNorms op) {
  const Index width = op.x.cols / op.out.cols;
  const Index lane = threadIdx.x % kWarp;
  const Index cells = op.out.rows * op.out.cols;
  for (Index cell = Index{blockIdx.x} * kWarps + threadIdx.x / kWarp; cell < cells;
       cell += Index{gridDim.x} * kWarps) {
    const float* x = row_of(op.x, cell / op.out.cols) + cell % op.out.cols * width;
    float sum = 0;
    for (Index col = lane; op.centre && col < width; col += kWarp) sum += x[col];
    const float mean = warp_reduce(sum, Sum()) / static_cast<float>(width);
    float squares = 0;
    for (Index col = lane; col < width; col += kWarp) squares += (x[col] - mean) * (x[col] - mean);
    squares = warp_reduce(squares, Sum());
    if (lane == 0) row_of(op.out, cell / op.out.cols)[cell % op.out.cols] = sqrtf(squares);
  }
}

// Results for the host, which come back in one copy: some values, and then some columns.
class Results {
 public:
  Results(const Stream& stream, std::size_t values, std::size_t columns)
      : values_(values), words_(values + columns), device_(stream, words_.size()) {}

  float* values() const { return device_.data(); }
  std::int32_t* columns() const { return reinterpret_cast<std::int32_t*>(values() + values_); }

  /// Returns the values.
  const float* download(std::span<std::int32_t> columns) {
    device_.copy_to(words_);
    if (!columns.empty()) std::memcpy(columns.data(), &words_[values_], columns.size_bytes());
    return words_.data();
  }

 private:
  std::size_t values_;
  std::vector<float> words_;
  DeviceArray<float> device_;
};

}  // namespace

void normalize(const ops::Normalize& op, const Destination& out, const Stream& stream) {
  launch(normalize_kernel, row_grid(op.x.rows, stream), stream, op, out);
}

void solu(const ops::Activate& op, const Destination& out, const Stream& stream) {
  launch(solu_kernel, row_grid(op.x.rows, stream), stream, op, out);
}

void predict(const ops::Predict& op, const Stream& stream) {
  const DeviceArray<std::int32_t> targets(stream, op.targets);
  const std::size_t rows = op.targets.size();
  Results results(stream, rows + op.top_log_probs.size(), op.top_ids.size());
  launch(predict_kernel, row_grid(op.logits.rows, stream), stream, op.logits,
         Predictions{targets.data(), results.values(), op.top_k, results.columns(),
                     results.values() + rows});
  const float* const values = results.download(op.top_ids);
  std::copy_n(values, rows, op.target_log_probs.begin());
  std::copy_n(values + rows, op.top_log_probs.size(), op.top_log_probs.begin());
}

void top_k(const ops::TopK& op, const Stream& stream) {
  Results results(stream, op.values.size(), op.columns.size());
  launch(top_k_kernel, row_grid(op.x.rows, stream), stream, op.x, op.k, results.columns(),
         results.values());
  std::copy_n(results.download(op.columns), op.values.size(), op.values.begin());
}

void block_norms(const ops::BlockNorms& op, const Stream& stream) {
  launch(block_norms_kernel, {blocks_for(op.out.rows * op.out.cols, kWarps, stream), kThreads},
         stream, op);
}

}  // namespace residua::cuda
