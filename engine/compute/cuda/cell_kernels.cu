// Kernels in which each thread makes its own cells, with no word to any other.

#include "engine/compute/cuda/kernel_tools.cuh"

namespace residua::cuda {
namespace {

__global__ void gather_kernel(ConstMatrixRef table, const std::int32_t* indices, MatrixRef out,
                              float scale) {
  for_each_cell(out.rows, out.cols, [&](Index row, Index col) {
    row_of(out, row)[col] = scale * load(table, indices[row], col);
  });
}

__global__ void convert_kernel(ConstMatrixRef x, Destination out) {
  for_each_cell(x.rows, x.cols,
                [&](Index row, Index col) { store(out, row, col, load(x, row, col)); });
}

__device__ float activation_of(ops::Activation kind, float x, float cap) {
  switch (kind) {
    case ops::Activation::Gelu:
      return 0.5F * x * erfcf(-0.70710678F * x);
    case ops::Activation::GeluTanh:
      // (1 + tanh u) / 2 is the logistic function of 2u, which loses no digits below zero.
      return x / (1 + expf(-1.59576912F * (x + 0.044715F * x * x * x)));
    case ops::Activation::Relu:
      return x < 0 ? 0 : x;
    case ops::Activation::Silu:
      return x / (1 + expf(-x));
    default:
      return cap * tanhf(x / cap);
  }
}

__global__ void activate_kernel(ops::Activate op, Destination out) {
  for_each_cell(op.out.rows, op.out.cols, [&](Index row, Index col) {
    const float multiplier = op.multiplier.data != nullptr ? row_of(op.multiplier, row)[col] : 1;
    store(out, row, col, activation_of(op.kind, row_of(op.x, row)[col], op.cap) * multiplier);
  });
}

__global__ void rotate_kernel(MatrixRef x, Index d_head, const float* positions,
                              const float* frequencies, Index pairs, bool adjacent,
                              float magnitude) {
  for_each_cell(x.rows, pairs, [&](Index row, Index pair) {
    // A float32 angle, as the models were trained with.
    const float angle = positions[row] * frequencies[pair];
    const float cosine = cosf(angle) * magnitude;
    const float sine = sinf(angle) * magnitude;
    for (Index col = adjacent ? 2 * pair : pair; col < x.cols; col += d_head) {
      float& first = row_of(x, row)[col];
      float& second = row_of(x, row)[col + (adjacent ? 1 : pairs)];
      const float turned = first * cosine - second * sine;
      second = second * cosine + first * sine;
      first = turned;
    }
  });
}

__global__ void max_pool_kernel(ops::MaxPool op) {
  for_each_cell(op.out.rows, op.out.cols, [&](Index row, Index col) {
    float largest = -INFINITY;
    for (Index j = col * op.size; j < (col + 1) * op.size && j < op.x.cols; ++j) {
      const float weight = op.column_weights.data != nullptr ? load(op.column_weights, 0, j) : 1;
      for (Index i = row * op.size; i < (row + 1) * op.size && i < op.x.rows; ++i) {
        largest = fmaxf(largest, row_of(op.x, i)[j] * weight);
      }
    }
    row_of(op.out, row)[col] = largest;
  });
}

}  // namespace

void gather(const ops::Gather& op, const Stream& stream) {
  const DeviceArray<std::int32_t> indices(stream, op.indices);
  launch(gather_kernel, cell_grid(op.out.rows, op.out.cols, stream), stream, op.table,
         indices.data(), op.out, op.scale);
}

void convert(const ConstMatrixRef& x, const Destination& out, const Stream& stream) {
  launch(convert_kernel, cell_grid(x.rows, x.cols, stream), stream, x, out);
}

void activate(const ops::Activate& op, const Destination& out, const Stream& stream) {
  if (op.kind == ops::Activation::Solu) {
    solu(op, out, stream);
  } else {
    launch(activate_kernel, cell_grid(op.out.rows, op.out.cols, stream), stream, op, out);
  }
}

void rotate(const ops::Rotate& op, const Stream& stream) {
  // One upload for both.
  std::vector<float> factors(op.frequencies.begin(), op.frequencies.end());
  for (const std::int32_t position : op.positions) factors.push_back(static_cast<float>(position));
  const DeviceArray<float> frequencies(stream, std::span<const float>(factors));
  const auto pairs = static_cast<Index>(op.frequencies.size());
  launch(rotate_kernel, cell_grid(op.x.rows, pairs, stream), stream, op.x, op.d_head,
         frequencies.data() + pairs, frequencies.data(), pairs, op.adjacent_pairs, op.magnitude);
}

void max_pool(const ops::MaxPool& op, const Stream& stream) {
  launch(max_pool_kernel, cell_grid(op.out.rows, op.out.cols, stream), stream, op);
}

}  // namespace residua::cuda
