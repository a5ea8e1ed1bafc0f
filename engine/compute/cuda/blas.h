#pragma once

#include <mutex>

#include <cublasLt.h>
#include <cublas_v2.h>

#include "engine/compute/cuda/stream.h"

namespace residua::cuda {

/// The calls to cuBLAS and cuBLASLt. Sums are always kept in float32.
class Blas {
 public:
  Blas(const Stream& stream, Precision precision);

  /// Both factors have the same type, which may be any.
  void multiply(const ops::Product& op);
  std::string version() const;

 private:
  cublasComputeType_t arithmetic_for(DType factors) const;
  /// False if cuBLASLt has no kernel for this product that adds the bias too.
  bool multiply_with_bias(const ops::Product& op);

  const Stream& stream_;
  Precision precision_;
  std::mutex mutex_;  // there is one workspace, so calls must not interleave
  Buffer workspace_;
  std::unique_ptr<cublasContext, std::function<void(cublasHandle_t)>> handle_;
};

}  // namespace residua::cuda
