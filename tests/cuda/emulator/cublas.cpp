// cuBLAS's product as its manual defines it: column-major, with every requirement checked.

#include <algorithm>

#include <cublas_v2.h>

#include "tests/cuda/emulator/emulator.h"

struct cublasContext {  // NOLINT(readability-identifier-naming)
  cudaStream_t stream = nullptr;
};

namespace {

// A batch of matrices that are `rows` by `cols` once the transposition is applied.
struct Operand {
  const void* data;
  cudaDataType type;
  bool transposed;
  long long rows, cols, leading, stride;

  bool is_valid(int batch) const {
    const long long height = transposed ? cols : rows;
    const long long span =
        (batch - 1) * stride + ((transposed ? rows : cols) - 1) * leading + height;
    const std::size_t width = type == CUDA_R_32F ? 4 : 2;
    return leading >= std::max(height, 1LL) &&
           reinterpret_cast<std::uintptr_t>(data) % width == 0 &&
           emulator::is_allocated(data, span * width);
  }

  long long offset(long long item, long long row, long long col) const {
    return item * stride + (transposed ? col + row * leading : row + col * leading);
  }

  float at(long long item, long long row, long long col, bool tf32) const {
    if (type == CUDA_R_16BF)
      return __uint_as_float(static_cast<const std::uint16_t*>(data)[offset(item, row, col)] << 16);
    const float value = static_cast<const float*>(data)[offset(item, row, col)];
    // Cutting the mantissa is the worst that a card may do.
    return tf32 ? __uint_as_float(__float_as_uint(value) & ~0x1FFFU) : value;
  }
};

}  // namespace

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_EXECUTION_FAILED ? cudaGetErrorString(cudaErrorLaunchFailure)
                                                  : "an invalid argument";
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t form_a,
                                          cublasOperation_t form_b, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType type_a,
                                          int lda, long long stride_a, const void* b,
                                          cudaDataType type_b, int ldb, long long stride_b,
                                          const void* beta, void* c, cudaDataType type_c, int ldc,
                                          long long stride_c, int batch,
                                          cublasComputeType_t compute, cublasGemmAlgo_t) {
  const emulator::DeviceAccess access;
  const bool tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  if (type_a != type_b || type_c != CUDA_R_32F || (tf32 && type_a != CUDA_R_32F))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  const Operand left{a, type_a, form_a == CUBLAS_OP_T, m, k, lda, stride_a};
  const Operand right{b, type_b, form_b == CUBLAS_OP_T, k, n, ldb, stride_b};
  const Operand out{c, type_c, false, m, n, ldc, stride_c};
  if (handle->stream == nullptr || std::min({m, n, k, batch}) < 1 || !left.is_valid(batch) ||
      !right.is_valid(batch) || !out.is_valid(batch)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const float scale =
      *static_cast<const float*>(alpha) * (emulator::settings().wrong_products ? 1.001F : 1);
  const float kept = *static_cast<const float*>(beta);
  for (int item = 0; item < batch; ++item) {
    for (int col = 0; col < n; ++col) {
      for (int row = 0; row < m; ++row) {
        float sum = 0;
        for (int inner = 0; inner < k; ++inner)
          sum += left.at(item, row, inner, tf32) * right.at(item, inner, col, tf32);
        float& cell = static_cast<float*>(c)[out.offset(item, row, col)];
        cell = scale * sum + (kept == 0 ? 0 : kept * cell);
      }
    }
  }
  return emulator::status_after_work() == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                      : CUBLAS_STATUS_EXECUTION_FAILED;
}
