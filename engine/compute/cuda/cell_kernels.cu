// Kernels in which each thread makes its own cells, with no word to any other.

#include "engine/compute/cuda/kernel_tools.cuh"
#include "engine/compute/levels.h"

namespace residua::cuda {
namespace {

__global__ void gather_kernel(ConstMatrixRef table, const std::int32_t* indices, MatrixRef out,
                              float scale) {
  for_each_cell(out.rows, out.cols, [&](Index row, Index col) {
    row_of(out, row)[col] = scale * load(table, indices[row], col);
  });
}

__global__ void combine_kernel(ops::Combine op) {
  for_each_cell(op.out.rows, op.out.cols, [&](Index row, Index col) {
    float& out = row_of(op.out, row)[col];
    out = op.scale * load(op.x, row, col) + (op.accumulate ? out : 0);
  });
}

__global__ void narrow_kernel(ConstMatrixRef x, std::uint16_t* out) {
  for_each_cell(x.rows, x.cols, [&](Index row, Index col) {
    const float value = load(x, row, col);
    const unsigned bits = __float_as_uint(value);
    // To nearest, ties to even. The carry would turn some NaNs into zero.
    out[row * x.cols + col] = static_cast<std::uint16_t>(
        std::isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  });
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

__global__ void activate_kernel(ops::Activate op) {
  for_each_cell(op.out.rows, op.out.cols, [&](Index row, Index col) {
    const float multiplier = op.multiplier.data != nullptr ? row_of(op.multiplier, row)[col] : 1;
    row_of(op.out, row)[col] = activation_of(op.kind, row_of(op.x, row)[col], op.cap) * multiplier;
  });
}

__global__ void rotate_kernel(MatrixRef x, Index d_head, const std::int32_t* positions,
                              const float* frequencies, Index pairs, bool adjacent,
                              float magnitude) {
  for_each_cell(x.rows, pairs, [&](Index row, Index pair) {
    // A float32 angle, as the models were trained with.
    const float angle = static_cast<float>(positions[row]) * frequencies[pair];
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

// A thread has its unit's counts and sketch to itself, so no atomic operation is needed.
__global__ void survey_kernel(ops::Survey op, const std::int32_t* priorities,
                              const std::int32_t* buckets, Index each) {
  for_each_cell(1, op.x.cols, [&](Index, Index unit) {
    const std::int32_t salt = levels::salt_of(op.first_unit + unit);
    bool wanted = false;
    for (Index row = 0; row < op.x.rows; ++row) {
      const float x = row_of(op.x, row)[unit];
      row_of(op.counts, unit)[levels::bin_of(x)] += 1;
      wanted = wanted || levels::clears(row_of(op.bars, unit), x, priorities[row] ^ salt);
      for (Index i = row * each; i < (row + 1) * each; ++i)
        row_of(op.sketch, buckets[i] < 0 ? ~buckets[i] : buckets[i])[unit] +=
            buckets[i] < 0 ? -x : x;
    }
    op.wanted.data[unit] = wanted ? 1 : 0;
  });
}

}  // namespace

void gather(const ops::Gather& op, const Stream& stream) {
  const DeviceArray<std::int32_t> indices(stream, op.indices);
  launch(gather_kernel, cell_grid(op.out.rows, op.out.cols, stream), stream, op.table,
         indices.data(), op.out, op.scale);
}

void combine(const ops::Combine& op, const Stream& stream) {
  launch(combine_kernel, cell_grid(op.out.rows, op.out.cols, stream), stream, op);
}

void convert(const ConstMatrixRef& x, DType type, void* out, const Stream& stream) {
  if (type == DType::F32) {
    combine({x, {static_cast<float*>(out), x.rows, x.cols, x.cols}}, stream);
  } else {
    launch(narrow_kernel, cell_grid(x.rows, x.cols, stream), stream, x,
           static_cast<std::uint16_t*>(out));
  }
}

void activate(const ops::Activate& op, const Stream& stream) {
  if (op.kind == ops::Activation::Solu) {
    solu(op, stream);
  } else {
    launch(activate_kernel, cell_grid(op.out.rows, op.out.cols, stream), stream, op);
  }
}

void rotate(const ops::Rotate& op, const Stream& stream) {
  const DeviceArray<std::int32_t> positions(stream, op.positions);
  const DeviceArray<float> frequencies(stream, op.frequencies);
  const auto pairs = static_cast<Index>(op.frequencies.size());
  launch(rotate_kernel, cell_grid(op.x.rows, pairs, stream), stream, op.x, op.d_head,
         positions.data(), frequencies.data(), pairs, op.adjacent_pairs, op.magnitude);
}

void max_pool(const ops::MaxPool& op, const Stream& stream) {
  launch(max_pool_kernel, cell_grid(op.out.rows, op.out.cols, stream), stream, op);
}

void survey(const ops::Survey& op, const Stream& stream) {
  const DeviceArray<std::int32_t> priorities(stream, op.priorities);
  const DeviceArray<std::int32_t> buckets(stream, op.buckets);
  ops::Survey on_device = op;
  on_device.priorities = on_device.buckets = {};
  launch(survey_kernel, cell_grid(1, op.x.cols, stream), stream, on_device, priorities.data(),
         buckets.data(), static_cast<Index>(op.buckets.size()) / op.x.rows);
}

}  // namespace residua::cuda
