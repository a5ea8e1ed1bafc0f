// The backward pass and the optimiser. No sum uses atomics, so a run can be repeated exactly.

#include <numeric>
#include <vector>

#include "engine/compute/cuda/kernel_tools.cuh"

namespace residua::cuda {
namespace {

// One block of threads' view of x softmax(x), or of plain x, and of its LayerNorm.
struct Standardized {
  const float* x;
  bool solu;
  float largest = 0;
  float total = 1;
  float mean = 0;
  float scale = 1;

  __device__ Standardized(const float* row, Index n, bool is_solu, float* partial)
      : x(row), solu(is_solu) {
    if (!solu) return;
    largest = row_max(x, n, partial);
    total = row_sum(n, partial, [&](Index col) { return expf(x[col] - largest); });
  }
  __device__ void measure(Index n, float epsilon, float* partial) {
    const auto count = static_cast<float>(n);
    mean = row_sum(n, partial, [&](Index col) { return value(col); }) / count;
    const float squares =
        row_sum(n, partial, [&](Index col) { return (value(col) - mean) * (value(col) - mean); });
    scale = sqrtf(squares / count + epsilon);
  }
  __device__ float share(Index col) const { return expf(x[col] - largest) / total; }
  __device__ float value(Index col) const { return solu ? x[col] * share(col) : x[col]; }
  __device__ float unit(Index col) const { return (value(col) - mean) / scale; }
  // From the gradient of the values to that of x. Each thread keeps to its own columns.
  __device__ void back_through_solu(float* d, Index n, float* partial) const {
    const float shared = row_sum(n, partial, [&](Index col) { return d[col] * value(col); });
    for (Index col = threadIdx.x; col < n; col += kThreads)
      d[col] = share(col) * (d[col] * (1 + x[col]) - shared);
  }
};

__global__ void solu_norm_kernel(ops::SoluNorm op) {
  __shared__ float partial[kWarps];
  const Index n = op.x.cols / op.blocks;
  for (Index job = blockIdx.x; job < op.x.rows * op.blocks; job += gridDim.x) {
    const Index first = job % op.blocks * n;
    Standardized row(row_of(op.x, job / op.blocks) + first, n, true, partial);
    row.measure(n, op.epsilon, partial);
    for (Index col = threadIdx.x; col < n; col += kThreads) {
      const float gain = op.gain.data != nullptr ? row_of(op.gain, 0)[first + col] : 1;
      const float bias = op.bias.data != nullptr ? row_of(op.bias, 0)[first + col] : 0;
      row_of(op.out, job / op.blocks)[first + col] = row.unit(col) * gain + bias;
    }
  }
}

// `terms` gets what each row adds to the gain's gradient.
__global__ void normalize_gradient_kernel(ops::NormalizeGradient op, Index blocks,
                                          MatrixRef terms) {
  __shared__ float partial[kWarps];
  const Index n = op.x.cols / blocks;
  const auto count = static_cast<float>(n);
  for (Index job = blockIdx.x; job < op.x.rows * blocks; job += gridDim.x) {
    const Index first = job % blocks * n;
    Standardized row(row_of(op.x, job / blocks) + first, n, op.solu_blocks > 0, partial);
    row.measure(n, op.epsilon, partial);
    const float* d_out = row_of(op.d_out, job / blocks) + first;
    const float* gain = row_of(op.gain, 0) + first;
    float* d_x = row_of(op.d_x, job / blocks) + first;
    const float mean =
        row_sum(n, partial, [&](Index col) { return d_out[col] * gain[col]; }) / count;
    const float along =
        row_sum(n, partial, [&](Index col) { return d_out[col] * gain[col] * row.unit(col); }) /
        count;
    for (Index col = threadIdx.x; col < n; col += kThreads) {
      row_of(terms, job / blocks)[first + col] = d_out[col] * row.unit(col);
      const float own = (d_out[col] * gain[col] - mean - row.unit(col) * along) / row.scale;
      d_x[col] = op.accumulate ? d_x[col] + own : own;
    }
    if (row.solu) row.back_through_solu(d_x, n, partial);
  }
}

// A block takes `kWarp` columns, and each of its warps a share of the rows.
__global__ void column_sums_kernel(ConstMatrixRef x, float* out) {
  __shared__ float partial[kThreads];
  for (Index first = Index{blockIdx.x} * kWarp; first < x.cols; first += Index{gridDim.x} * kWarp) {
    const Index col = first + threadIdx.x % kWarp;
    float sum = 0;
    for (Index row = threadIdx.x / kWarp; col < x.cols && row < x.rows; row += kWarps)
      sum += row_of(x, row)[col];
    partial[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x < kWarp && col < x.cols) {
      for (int warp = 1; warp < kWarps; ++warp) sum += partial[warp * kWarp + threadIdx.x];
      out[col] = sum;
    }
    __syncthreads();
  }
}

__global__ void solu_gradient_kernel(ops::ActivateGradient op) {
  __shared__ float partial[kWarps];
  for (Index row = blockIdx.x; row < op.x.rows; row += gridDim.x)
    Standardized(row_of(op.x, row), op.x.cols, true, partial)
        .back_through_solu(row_of(op.d, row), op.x.cols, partial);
}

__global__ void gelu_gradient_kernel(ops::ActivateGradient op) {
  for_each_cell(op.x.rows, op.x.cols, [&](Index row, Index col) {
    const float x = row_of(op.x, row)[col];
    row_of(op.d, row)[col] *=
        0.5F * erfcf(-0.70710678F * x) + x * 0.39894228F * expf(-0.5F * x * x);
  });
}

// A warp to a query.
__global__ void score_gradient_kernel(MatrixRef scores, MatrixRef d_pattern, float scale) {
  const Index lane = threadIdx.x % kWarp;
  for (Index row = Index{blockIdx.x} * kWarps + threadIdx.x / kWarp; row < scores.rows;
       row += Index{gridDim.x} * kWarps) {
    float* p = row_of(scores, row);
    float* d = row_of(d_pattern, row);
    const Index seen = row % scores.cols + 1;
    float largest = -INFINITY;
    for (Index key = lane; key < seen; key += kWarp) largest = fmaxf(largest, scale * p[key]);
    largest = warp_reduce(largest, Max());
    float total = 0;
    float along = 0;
    for (Index key = lane; key < scores.cols; key += kWarp) {
      p[key] = key < seen ? expf(scale * p[key] - largest) : 0;
      total += p[key];
      along += p[key] * d[key];
    }
    total = warp_reduce(total, Sum());
    along = warp_reduce(along, Sum()) / total;
    for (Index key = lane; key < scores.cols; key += kWarp) {
      p[key] /= total;
      d[key] = scale * p[key] * (d[key] - along);
    }
  }
}

__global__ void loss_gradient_kernel(MatrixRef logits, const std::int32_t* targets, float* losses,
                                     float scale) {
  __shared__ float partial[kWarps];
  for (Index row = blockIdx.x; row < logits.rows; row += gridDim.x) {
    float* x = row_of(logits, row);
    const Standardized softmax(x, logits.cols, true, partial);
    for (Index col = threadIdx.x; col < logits.cols; col += kThreads) {
      const bool is_target = col == targets[row];
      if (is_target) losses[row] = softmax.largest - x[col] + logf(softmax.total);
      x[col] = scale * (softmax.share(col) - (is_target ? 1.0F : 0.0F));
    }
  }
}

// Row r of the table sums the rows `order[starts[r]]` to `order[starts[r + 1] - 1]`.
__global__ void scatter_kernel(ConstMatrixRef x, const Index* starts, const Index* order,
                               MatrixRef table) {
  for_each_cell(table.rows, table.cols, [&](Index row, Index col) {
    float sum = 0;
    for (Index i = starts[row]; i < starts[row + 1]; ++i) sum += row_of(x, order[i])[col];
    row_of(table, row)[col] = sum;
  });
}

__global__ void adamw_kernel(ops::AdamW op) {
  const ops::AdamSettings& s = op.settings;
  for_each_cell(op.weights.rows, op.weights.cols, [&](Index row, Index col) {
    const float gradient = s.gradient_scale * row_of(op.gradient, row)[col];
    float& mean = row_of(op.mean, row)[col];
    float& square = row_of(op.square, row)[col];
    float& weight = row_of(op.weights, row)[col];
    mean = s.beta1 * mean + (1 - s.beta1) * gradient;
    square = s.beta2 * square + (1 - s.beta2) * gradient * gradient;
    weight = s.kept * weight - s.rate * mean / (sqrtf(square) + s.epsilon);
  });
}

}  // namespace

void solu_norm(const ops::SoluNorm& op, const Stream& stream) {
  launch(solu_norm_kernel, row_grid(op.x.rows * op.blocks, stream), stream, op);
}

void normalize_gradient(const ops::NormalizeGradient& op, const Stream& stream) {
  const Index blocks = std::max<Index>(op.solu_blocks, 1);
  const DeviceArray<float> memory(stream, op.x.rows * op.x.cols);
  const MatrixRef terms{memory.data(), op.x.rows, op.x.cols, op.x.cols};
  const Grid columns{blocks_for(op.x.cols, kWarp, stream), kThreads};
  launch(column_sums_kernel, columns, stream, op.d_out, op.d_bias.data);
  launch(normalize_gradient_kernel, row_grid(op.x.rows * blocks, stream), stream, op, blocks,
         terms);
  launch(column_sums_kernel, columns, stream, ConstMatrixRef(terms), op.d_gain.data);
}

void activate_gradient(const ops::ActivateGradient& op, const Stream& stream) {
  if (op.kind == ops::Activation::Solu)
    return launch(solu_gradient_kernel, row_grid(op.x.rows, stream), stream, op);
  launch(gelu_gradient_kernel, cell_grid(op.x.rows, op.x.cols, stream), stream, op);
}

void score_gradient(const MatrixRef& scores, const MatrixRef& d_pattern, float scale,
                    const Stream& stream) {
  launch(score_gradient_kernel, {blocks_for(scores.rows, kWarps, stream), kThreads}, stream, scores,
         d_pattern, scale);
}

void loss_gradient(const ops::LossGradient& op, const Stream& stream) {
  const DeviceArray<std::int32_t> targets(stream, op.targets);
  const DeviceArray<float> losses(stream, op.losses.size());
  launch(loss_gradient_kernel, row_grid(op.logits.rows, stream), stream, op.logits, targets.data(),
         losses.data(), op.scale);
  losses.copy_to(op.losses);
}

void scatter(const ops::Scatter& op, const Stream& stream) {
  std::vector<Index> starts(op.table.rows + 1);
  for (const std::int32_t index : op.indices) ++starts[index];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Index> order(op.indices.size());
  for (Index row = op.x.rows - 1; row >= 0; --row) order[--starts[op.indices[row]]] = row;
  const DeviceArray<Index> device_starts(stream, std::span<const Index>(starts));
  const DeviceArray<Index> device_order(stream, std::span<const Index>(order));
  launch(scatter_kernel, cell_grid(op.table.rows, op.table.cols, stream), stream, op.x,
         device_starts.data(), device_order.data(), op.table);
}

void adamw(const ops::AdamW& op, const Stream& stream) {
  launch(adamw_kernel, cell_grid(op.weights.rows, op.weights.cols, stream), stream, op);
}

}  // namespace residua::cuda
