#pragma once

#include "engine/compute/cuda/blas.h"

namespace residua::cuda {

/// Brings a product's factors to one type, for cuBLAS. Weights in float32, or in the precision's
/// own 16-bit type, are never converted: the activations are.
class Products {
 public:
  Products(const Stream& stream, Precision precision)
      : stream_(stream), precision_(precision), blas_(stream, precision) {}

  Precision precision() const { return precision_; }
  std::string version() const { return blas_.version(); }

  /// Here `a` may also have the type of `b`.
  void run(const ops::Product& op);
  /// The residual is the product's own accumulator. A norm or activation writes the type that the
  /// product needs.
  void run(const ops::Projection& op);

 private:
  DType factor_type(const ConstMatrixRef& b) const;
  Weight converted(const ConstMatrixRef& x, DType type) const;
  void multiply_in_panels(const ops::Product& op);

  const Stream& stream_;
  Precision precision_;
  Blas blas_;
};

}  // namespace residua::cuda
