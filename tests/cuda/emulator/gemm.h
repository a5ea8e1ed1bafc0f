#pragma once

#include <cublas_v2.h>

namespace emulator {

/// A batch of column-major matrices that are `rows` by `cols` once the transposition is applied.
struct Operand {
  const void* data;
  cudaDataType type;
  bool transposed;
  long long rows, cols, leading, stride;
};

/// out = alpha left right + beta out + bias, as the manuals define it.
struct Gemm {
  Operand left, right, out;
  Operand bias;  ///< One column, if it has any data.
  int batch;
  float alpha, beta;
  cublasComputeType_t compute;
  cudaStream_t stream;
};

/// Checks every requirement first.
cublasStatus_t run(const Gemm& gemm);

}  // namespace emulator
