#pragma once

#include <mutex>

#include <cublas_v2.h>

#include "engine/compute/backend.h"
#include "engine/compute/cuda/stream.h"

namespace residua::cuda {

/// Products, through cuBLAS. Sums are always kept in float32.
class Products {
 public:
  Products(const Stream& stream, Precision precision);

  void run(const ops::Product& op);

 private:
  /// What cuBLAS is given for both factors.
  DType operand_type() const { return precision_ == Precision::Bf16 ? DType::BF16 : DType::F32; }
  Weight as_operand(const ConstMatrixRef& x) const;
  void multiply_in_panels(const ops::Product& op);
  void multiply(const ops::Product& op);

  const Stream& stream_;
  Precision precision_;
  std::mutex mutex_;  // a handle has one workspace, so its calls must not interleave
  std::unique_ptr<cublasContext, void (*)(cublasHandle_t)> handle_;
};

}  // namespace residua::cuda
