#pragma once

// What kernels share: the one way to launch them, 64-bit addressing, and reductions.

#include <algorithm>
#include <cmath>

#include <cuda_fp16.h>

#include "engine/compute/cuda/kernels.h"

namespace residua::cuda {

constexpr int kWarp = 32;
constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;

struct Grid {
  dim3 blocks;
  dim3 threads;
};

/// An empty grid launches nothing.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Stream& stream,
            const Arguments&... arguments) {
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0) return;
  cudaLaunchConfig_t config{};
  config.gridDim = grid.blocks;
  config.blockDim = grid.threads;
  config.stream = stream.handle();
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "starting a kernel");
}

/// Kernels stride over whatever the limit leaves out.
inline unsigned blocks_for(Index items, Index each, const Stream& stream) {
  return static_cast<unsigned>(std::min(ceil_div(items, each), stream.limits().blocks));
}

/// For `for_each_cell`. Narrow matrices get several rows to a block.
inline Grid cell_grid(Index rows, Index cols, const Stream& stream) {
  unsigned across = 1;
  while (across < kThreads && across < cols) across *= 2;
  return {{blocks_for(cols, across, stream), blocks_for(rows, kThreads / across, stream)},
          {across, kThreads / across}};
}

template <class Body>
__device__ void for_each_cell(Index rows, Index cols, Body body) {
  for (Index row = Index{blockIdx.y} * blockDim.y + threadIdx.y; row < rows;
       row += Index{gridDim.y} * blockDim.y) {
    for (Index col = Index{blockIdx.x} * blockDim.x + threadIdx.x; col < cols;
         col += Index{gridDim.x} * blockDim.x) {
      body(row, col);
    }
  }
}

__device__ inline float load(const ConstMatrixRef& x, Index row, Index col) {
  const Index offset = row * x.row_stride + col * x.col_stride;
  if (x.type == DType::F32) return static_cast<const float*>(x.data)[offset];
  const std::uint16_t bits = static_cast<const std::uint16_t*>(x.data)[offset];
  return x.type == DType::F16 ? __half2float(__ushort_as_half(bits))
                              : __uint_as_float(unsigned{bits} << 16);
}

__device__ inline void store(const Destination& out, Index row, Index col, float value) {
  const Index offset = row * out.row_stride + col;
  if (out.type == DType::F32) {
    static_cast<float*>(out.data)[offset] = value;
    return;
  }
  // To nearest, ties to even. For BF16, the carry would turn some NaNs into zero.
  const unsigned bits = __float_as_uint(value);
  static_cast<std::uint16_t*>(out.data)[offset] =
      static_cast<std::uint16_t>(out.type == DType::F16 ? __half_as_ushort(__float2half_rn(value))
                                 : std::isnan(value)    ? 0x7FC0
                                                        : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

/// Of a float32 matrix with contiguous rows.
__device__ inline const float* row_of(const ConstMatrixRef& x, Index row) {
  return static_cast<const float*>(x.data) + row * x.row_stride;
}

__device__ inline float* row_of(const MatrixRef& x, Index row) {
  return x.data + row * x.row_stride;
}

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a > b ? a : b;
  }
};

/// Every lane must call it, and every lane gets the result.
template <class T, class Merge>
__device__ T warp_reduce(T value, Merge merge) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value = merge(value, __shfl_xor_sync(0xFFFFFFFFU, value, distance));
  }
  return value;
}

/// The same for a block of `kThreads` along x. `partial` is shared memory for `kWarps` values.
template <class T, class Merge>
__device__ T block_reduce(T value, Merge merge, T* partial) {
  value = warp_reduce(value, merge);
  if (threadIdx.x % kWarp == 0) partial[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = partial[0];
  for (int warp = 1; warp < kWarps; ++warp) value = merge(value, partial[warp]);
  // The next reduction writes to the same place.
  __syncthreads();
  return value;
}

/// For kernels that give a block to each row.
inline Grid row_grid(Index rows, const Stream& stream) {
  return {blocks_for(rows, 1, stream), kThreads};
}

template <class Term>
__device__ float row_sum(Index cols, float* partial, Term term) {
  float sum = 0;
  for (Index col = threadIdx.x; col < cols; col += kThreads) sum += term(col);
  return block_reduce(sum, Sum(), partial);
}

__device__ inline float row_max(const float* x, Index cols, float* partial) {
  float largest = -INFINITY;
  for (Index col = threadIdx.x; col < cols; col += kThreads) largest = fmaxf(largest, x[col]);
  return block_reduce(largest, Max(), partial);
}

}  // namespace residua::cuda
