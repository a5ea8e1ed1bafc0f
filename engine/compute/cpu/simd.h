#pragma once

#include "engine/compute/gradient_ops.h"

namespace residua::cpu {

/// One row of a norm's backward pass.
struct NormRow {
  const float* unit;
  const float* d_out;
  const float* gain;
  float factor;  ///< One over the scale.
  bool centres;
  bool frozen;
  bool accumulate;
  float* d_x;
  float* d_gain;  ///< Both are added to, unless they are null.
  float* d_bias;
};

/// Loops over `n` contiguous values, compiled once for each instruction set. An `out` may be `x`.
struct Simd {
  const char* name;
  /// From F16 or BF16; F32 is copied.
  void (*widen)(const void* x, DType type, float* out, Index n);
  /// out = scale x (+ out)
  void (*combine)(const float* x, float scale, bool accumulate, float* out, Index n);
  /// out *= x
  void (*multiply)(const float* x, float* out, Index n);
  /// out = max(out, x)
  void (*keep_larger)(const float* x, float* out, Index n);
  /// out = (x - shift) factor
  void (*standardize)(const float* x, float shift, float factor, float* out, Index n);
  void (*activate)(ops::Activation kind, float cap, const float* x, float* out, Index n);
  void (*softmax)(const float* x, float* out, Index n);
  float (*max)(const float* x, Index n);
  float (*sum)(const float* x, Index n);
  /// Of x - shift.
  float (*sum_squares)(const float* x, float shift, Index n);
  float (*sum_exp)(const float* x, float shift, Index n);
  /// x = exp(x - shift). Returns the sum.
  float (*exponentiate)(float* x, float shift, Index n);
  float (*dot)(const float* a, const float* b, Index n);
  /// Each of these three turns `d` from the gradient of the output into that of the input.
  void (*softmax_gradient)(const float* shares, float* d, Index n);
  void (*solu_gradient)(const float* x, const float* shares, float* d, Index n);
  /// Not for SoLU. If `frozen`, the slope is f(x) / x.
  void (*activate_gradient)(ops::Activation kind, float cap, bool frozen, const float* x, float* d,
                            Index n);
  /// Returns the gradient of the scale.
  float (*norm_gradient)(const NormRow& row, Index n);
  void (*adamw)(const ops::AdamSettings& settings, const float* gradient, float* weights,
                float* mean, float* square, Index n);
};

/// The loops for the best instruction set that this processor has.
const Simd& simd();

/// out = scale x (+ out), for an `x` whose columns are contiguous.
void combine_columns(const ConstMatrixRef& x, float scale, bool accumulate, const MatrixRef& out);

}  // namespace residua::cpu
