#include "tests/cuda/emulator/gemm.h"

#include <algorithm>

#include <cuda_fp16.h>

#include "tests/cuda/emulator/emulator.h"

namespace emulator {
namespace {

std::size_t width_of(const Operand& x) { return x.type == CUDA_R_32F ? 4 : 2; }

long long offset(const Operand& x, long long item, long long row, long long col) {
  return item * x.stride + (x.transposed ? col + row * x.leading : row + col * x.leading);
}

bool is_valid(const Operand& x, int batch) {
  return std::min(x.rows, x.cols) > 0 && x.leading >= (x.transposed ? x.cols : x.rows) &&
         reinterpret_cast<std::uintptr_t>(x.data) % width_of(x) == 0 &&
         is_allocated(x.data, (offset(x, batch - 1, x.rows - 1, x.cols - 1) + 1) * width_of(x));
}

float value_at(const Operand& x, long long at, cublasComputeType_t compute) {
  if (x.type != CUDA_R_32F) {
    const std::uint16_t bits = static_cast<const std::uint16_t*>(x.data)[at];
    return x.type == CUDA_R_16F ? __half2float({bits}) : __uint_as_float(unsigned{bits} << 16);
  }
  const unsigned bits = __float_as_uint(static_cast<const float*>(x.data)[at]);
  // For TF32, cutting the mantissa is the worst that a card may do.
  return __uint_as_float(compute == CUBLAS_COMPUTE_32F             ? bits
                         : compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? bits & ~0x1FFFU
                         : std::isnan(__uint_as_float(bits))       ? bits
                                                                   : (bits + 0x8000) & ~0xFFFFU);
}

// One item's rows, or its columns, each contiguous.
std::vector<float> lines_of(const Operand& x, int item, bool rows, cublasComputeType_t compute) {
  std::vector<float> values(x.rows * x.cols);
  for (long long row = 0; row < x.rows; ++row) {
    for (long long col = 0; col < x.cols; ++col)
      values[rows ? row * x.cols + col : col * x.rows + row] =
          value_at(x, offset(x, item, row, col), compute);
  }
  return values;
}

void multiply(const Gemm& gemm, int item) {
  const std::vector<float> left = lines_of(gemm.left, item, true, gemm.compute);
  const std::vector<float> right = lines_of(gemm.right, item, false, gemm.compute);
  const long long depth = gemm.left.cols;
  const float scale = gemm.alpha * (settings().wrong_products ? 1.001F : 1);
  auto* const out = static_cast<float*>(const_cast<void*>(gemm.out.data));
  for (long long col = 0; col < gemm.out.cols; ++col) {
    for (long long row = 0; row < gemm.out.rows; ++row) {
      float sum = 0;
      for (long long i = 0; i < depth; ++i) sum += left[row * depth + i] * right[col * depth + i];
      float& cell = out[offset(gemm.out, item, row, col)];
      cell = scale * sum + (gemm.beta == 0 ? 0 : gemm.beta * cell);
      if (gemm.bias.data != nullptr)
        cell += value_at(gemm.bias, offset(gemm.bias, item, row, 0), CUBLAS_COMPUTE_32F);
    }
  }
}

}  // namespace

cublasStatus_t run(const Gemm& gemm) {
  const DeviceAccess access;
  const bool is_float32 = gemm.left.type == CUDA_R_32F;
  if (gemm.left.type != gemm.right.type || gemm.out.type != CUDA_R_32F ||
      (!is_float32 && gemm.compute != CUBLAS_COMPUTE_32F))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (gemm.batch < 1 || gemm.left.rows != gemm.out.rows || gemm.right.cols != gemm.out.cols ||
      gemm.left.cols != gemm.right.rows || !is_valid(gemm.left, gemm.batch) ||
      !is_valid(gemm.right, gemm.batch) || !is_valid(gemm.out, gemm.batch) ||
      (gemm.bias.data != nullptr && !is_valid(gemm.bias, gemm.batch)))
    return CUBLAS_STATUS_INVALID_VALUE;
  if (enqueue(gemm.stream) != cudaSuccess) return CUBLAS_STATUS_EXECUTION_FAILED;
  ++counts().launches;
  ++counts().products;
  if (!is_float32 || gemm.compute != CUBLAS_COMPUTE_32F) ++counts().tensor_core_products;
  if (is_watched(gemm.left.data))
    counts().watched_bytes_multiplied +=
        gemm.batch * gemm.left.rows * gemm.left.cols * static_cast<long long>(width_of(gemm.left));
  for (int item = 0; item < gemm.batch && !settings().only_counts; ++item) multiply(gemm, item);
  return status_after_work() == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                            : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace emulator
