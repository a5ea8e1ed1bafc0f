// The backward pass and the optimiser. No sum uses atomics, so a run can be repeated exactly.

#include <numeric>
#include <vector>

#include "engine/compute/cuda/kernel_tools.cuh"

namespace residua::cuda {
namespace {

// One block of threads' view of x softmax(x), or of plain x, and of its norm.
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
  __device__ void measure(Index n, bool centres, float epsilon, float* partial) {
    const auto count = static_cast<float>(n);
    if (centres) mean = row_sum(n, partial, [&](Index col) { return value(col); }) / count;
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
    row.measure(n, true, op.epsilon, partial);
    for (Index col = threadIdx.x; col < n; col += kThreads) {
      const float gain = op.gain.data != nullptr ? row_of(op.gain, 0)[first + col] : 1;
      const float bias = op.bias.data != nullptr ? row_of(op.bias, 0)[first + col] : 0;
      row_of(op.out, job / op.blocks)[first + col] = row.unit(col) * gain + bias;
    }
  }
}

// If it is given, `terms` gets what each row adds to the gain's gradient.
__global__ void normalize_gradient_kernel(ops::NormalizeGradient op, MatrixRef terms) {
  __shared__ float partial[kWarps];
  const Index n = op.x.cols / op.blocks;
  const auto count = static_cast<float>(n);
  const bool centres = op.kind == ops::NormKind::Layer;
  const bool is_given = op.scale.data != nullptr;
  for (Index job = blockIdx.x; job < op.x.rows * op.blocks; job += gridDim.x) {
    const Index line = job / op.blocks;
    const Index first = job % op.blocks * n;
    Standardized row(row_of(op.x, line) + first, n, op.after_solu, partial);
    if (!is_given) row.measure(n, centres, op.epsilon, partial);
    const float scale = is_given ? *row_of(op.scale, job) : row.scale;
    const float* d_out = row_of(op.d_out, line) + first;
    float* d_x = row_of(op.d_x, line) + first;
    const auto d_unit = [&](Index col) {
      return op.gain.data != nullptr ? d_out[col] * row_of(op.gain, 0)[first + col] : d_out[col];
    };
    const float mean = centres ? row_sum(n, partial, d_unit) / count : 0;
    const float product =
        row_sum(n, partial, [&](Index col) { return d_unit(col) * row.unit(col); });
    if (op.d_scale.data != nullptr && threadIdx.x == 0) *row_of(op.d_scale, job) = -product / scale;
    const float along = op.frozen ? 0 : product / count;
    for (Index col = threadIdx.x; col < n; col += kThreads) {
      if (terms.data != nullptr) row_of(terms, line)[first + col] = d_out[col] * row.unit(col);
      const float own = (d_unit(col) - mean - row.unit(col) * along) / scale;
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

// Gives the multiplier its gradient, and leaves in `d` that of `activated`.
__device__ void back_through_gate(const ops::ActivateGradient& op, Index row, Index col,
                                  float activated) {
  if (op.multiplier.data == nullptr) return;
  float& d = row_of(op.d, row)[col];
  if (op.frozen) d *= 0.5F;
  row_of(op.d_multiplier, row)[col] = d * activated;
  d *= row_of(op.multiplier, row)[col];
}

__global__ void solu_gradient_kernel(ops::ActivateGradient op) {
  __shared__ float partial[kWarps];
  for (Index row = blockIdx.x; row < op.x.rows; row += gridDim.x) {
    const Standardized solu(row_of(op.x, row), op.x.cols, true, partial);
    for (Index col = threadIdx.x; col < op.x.cols; col += kThreads) {
      back_through_gate(op, row, col, solu.value(col));
      if (op.frozen) row_of(op.d, row)[col] *= solu.share(col);
    }
    if (!op.frozen) solu.back_through_solu(row_of(op.d, row), op.x.cols, partial);
  }
}

struct Slopes {
  float frozen;  // f(x) / x
  float live;    // f'(x)
};

__device__ Slopes slopes_of(ops::Activation kind, float x, float cap) {
  // For x sigmoid(u), given u and x times its derivative.
  const auto of_sigmoid = [](float u, float inner) {
    const float share = 1 / (1 + expf(-u));
    return Slopes{share, share + share * (1 - share) * inner};
  };
  switch (kind) {
    case ops::Activation::Gelu: {
      const float share = 0.5F * erfcf(-0.70710678F * x);
      return {share, share + x * 0.39894228F * expf(-0.5F * x * x)};
    }
    case ops::Activation::GeluTanh:
      return of_sigmoid(1.59576912F * (x + 0.044715F * x * x * x),
                        1.59576912F * (x + 3 * 0.044715F * x * x * x));
    case ops::Activation::Relu:
      return x > 0 ? Slopes{1, 1} : Slopes{0, 0};
    case ops::Activation::Silu:
      return of_sigmoid(x, x);
    default: {
      const float u = x / cap;
      const float t = tanhf(u);
      return {fabsf(u) < 1e-3F ? 1 : t / u, 1 - t * t};
    }
  }
}

__global__ void activate_gradient_kernel(ops::ActivateGradient op) {
  for_each_cell(op.x.rows, op.x.cols, [&](Index row, Index col) {
    const float x = row_of(op.x, row)[col];
    const Slopes slopes = slopes_of(op.kind, x, op.cap);
    back_through_gate(op, row, col, x * slopes.frozen);
    row_of(op.d, row)[col] *= op.frozen ? slopes.frozen : slopes.live;
  });
}

// A warp to a block of a row.
__global__ void block_products_kernel(ops::BlockProducts op) {
  const Index width = op.a.cols / op.out.cols;
  const Index lane = threadIdx.x % kWarp;
  for (Index cell = Index{blockIdx.x} * kWarps + threadIdx.x / kWarp;
       cell < op.out.rows * op.out.cols; cell += Index{gridDim.x} * kWarps) {
    const Index row = cell / op.out.cols;
    const Index first = cell % op.out.cols * width;
    float sum = 0;
    for (Index col = first + lane; col < first + width; col += kWarp)
      sum += row_of(op.a, row)[col] * row_of(op.b, row)[col];
    sum = warp_reduce(sum, Sum());
    if (lane == 0) row_of(op.out, row)[cell % op.out.cols] = sum;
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
  const DeviceArray<float> memory(stream, op.d_gain ? op.x.rows * op.x.cols : 0);
  const MatrixRef terms{op.d_gain ? memory.data() : nullptr, op.x.rows, op.x.cols, op.x.cols};
  const Grid columns{blocks_for(op.x.cols, kWarp, stream), kThreads};
  if (op.d_bias) launch(column_sums_kernel, columns, stream, op.d_out, op.d_bias.data);
  launch(normalize_gradient_kernel, row_grid(op.x.rows * op.blocks, stream), stream, op, terms);
  if (op.d_gain) launch(column_sums_kernel, columns, stream, ConstMatrixRef(terms), op.d_gain.data);
}

void activate_gradient(const ops::ActivateGradient& op, const Stream& stream) {
  if (op.kind == ops::Activation::Solu)
    return launch(solu_gradient_kernel, row_grid(op.x.rows, stream), stream, op);
  launch(activate_gradient_kernel, cell_grid(op.x.rows, op.x.cols, stream), stream, op);
}

void block_products(const ops::BlockProducts& op, const Stream& stream) {
  launch(block_products_kernel, {blocks_for(op.out.rows * op.out.cols, kWarps, stream), kThreads},
         stream, op);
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
