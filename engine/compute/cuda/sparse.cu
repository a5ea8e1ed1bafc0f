// The kernels of dictionaries.

#include "engine/compute/cuda/ranks.cuh"

namespace residua::cuda {
namespace {

__device__ float feature_at(const ops::Sparsify& op, Index col, float x) {
  if (op.thresholds.data != nullptr && !(x > row_of(op.thresholds, 0)[col])) return 0;
  if (op.gain.data != nullptr) x *= row_of(op.gain, 0)[col];
  if (op.bias.data != nullptr) x += row_of(op.bias, 0)[col];
  return x < 0 ? 0 : x;
}

__global__ void threshold_kernel(ops::Sparsify op) {
  for_each_cell(op.x.rows, op.x.cols, [&](Index row, Index col) {
    float& x = row_of(op.x, row)[col];
    x = feature_at(op, col, x);
  });
}

__global__ void keep_largest_kernel(ops::Sparsify op) {
  __shared__ Rank partial[kWarps];
  const Index width = op.x.cols / op.groups;
  for (Index group = blockIdx.x; group < op.x.rows * op.groups; group += gridDim.x) {
    const Index first = group % op.groups * width;
    float* x = row_of(op.x, group / op.groups) + first;
    const Rank least = select_top(x, width, op.k, partial, [](Index, std::int32_t) {});
    for (Index col = threadIdx.x; col < width; col += kThreads)
      x[col] = rank_of(x[col], col) >= least ? feature_at(op, first + col, x[col]) : 0;
  }
}

struct SparseEntries {
  const std::int32_t* starts;
  const std::int32_t* columns;
  float* values;
};

__global__ void sparse_product_kernel(SparseEntries s, ConstMatrixRef b, MatrixRef out,
                                      bool accumulate) {
  for_each_cell(out.rows, out.cols, [&](Index row, Index col) {
    float sum = accumulate ? row_of(out, row)[col] : 0;
    for (Index i = s.starts[row]; i < s.starts[row + 1]; ++i)
      sum += s.values[i] * row_of(b, s.columns[i])[col];
    row_of(out, row)[col] = sum;
  });
}

// A block to each row, and a warp to each of its entries.
__global__ void sampled_product_kernel(SparseEntries s, ConstMatrixRef a, ConstMatrixRef b) {
  const Index lane = threadIdx.x % kWarp;
  for (Index row = blockIdx.x; row < a.rows; row += gridDim.x) {
    for (Index i = s.starts[row] + threadIdx.x / kWarp; i < s.starts[row + 1]; i += kWarps) {
      float sum = 0;
      for (Index col = lane; col < a.cols; col += kWarp)
        sum += row_of(a, row)[col] * row_of(b, s.columns[i])[col];
      sum = warp_reduce(sum, Sum());
      if (lane == 0) s.values[i] = sum;
    }
  }
}

}  // namespace

void sparsify(const ops::Sparsify& op, const Stream& stream) {
  if (op.k > 0)
    return launch(keep_largest_kernel, row_grid(op.x.rows * op.groups, stream), stream, op);
  launch(threshold_kernel, cell_grid(op.x.rows, op.x.cols, stream), stream, op);
}

void sparse_product(const ops::SparseProduct& op, const Stream& stream) {
  const DeviceArray<std::int32_t> starts(stream, op.pattern.starts);
  const DeviceArray<std::int32_t> columns(stream, op.pattern.columns);
  const DeviceArray<float> values(stream, op.values);
  launch(sparse_product_kernel, cell_grid(op.out.rows, op.out.cols, stream), stream,
         SparseEntries{starts.data(), columns.data(), values.data()}, op.b, op.out, op.accumulate);
}

void sampled_product(const ops::SampledProduct& op, const Stream& stream) {
  if (op.values.empty()) return;
  const DeviceArray<std::int32_t> starts(stream, op.pattern.starts);
  const DeviceArray<std::int32_t> columns(stream, op.pattern.columns);
  const DeviceArray<float> values(stream, op.values.size());
  launch(sampled_product_kernel, row_grid(op.a.rows, stream), stream,
         SparseEntries{starts.data(), columns.data(), values.data()}, op.a, op.b);
  values.copy_to(op.values);
}

}  // namespace residua::cuda
