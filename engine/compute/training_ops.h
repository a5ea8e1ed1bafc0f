#pragma once

#include "engine/compute/ops.h"

/// The operations of the seam that only training uses. `d_x` is the loss's gradient with respect to
/// `x`, and has its shape.
namespace residua::ops {

/// Of a LayerNorm or, with `solu_blocks`, of a `SoluNorm`, whose input was `x`.
struct NormalizeGradient {
  ConstMatrixRef x;
  ConstMatrixRef d_out;
  MatrixRef d_x;  ///< May be `d_out`, unless it accumulates.
  float epsilon = 0;
  ConstMatrixRef gain;
  MatrixRef d_gain;
  MatrixRef d_bias;
  bool accumulate = false;  ///< Into `d_x`.
  Index solu_blocks = 0;
};

/// Turns the gradient of GELU's or SoLU's output into that of its input `x`, in place.
struct ActivateGradient {
  ConstMatrixRef x;
  MatrixRef d;
  Activation kind = Activation::Gelu;
};

/// Of plain causal attention, on sequences of `length` rows that lie end to end. It makes the
/// patterns again, so they need not be kept.
struct AttentionGradient {
  ConstMatrixRef q, k, v, d_z;
  MatrixRef d_q, d_k, d_v;
  Index length = 0;
  Index d_head = 0;
  float scale = 1;
};

/// Gives each row's cross-entropy, and replaces its logits with `scale` times its gradient.
struct LossGradient {
  MatrixRef logits;
  std::span<const std::int32_t> targets;
  std::span<float> losses;
  float scale = 1;
};

/// `Gather` backwards: row r of `table` becomes the sum, in order, of the rows of `x` with index r.
struct Scatter {
  ConstMatrixRef x;
  std::span<const std::int32_t> indices;
  MatrixRef table;
};

struct AdamSettings {
  float gradient_scale = 1;  ///< For clipping.
  float beta1 = 0;
  float beta2 = 0;
  float kept = 1;     ///< The share of a weight that decay leaves.
  float rate = 0;     ///< With both bias corrections.
  float epsilon = 0;  ///< With the second.
};

/// weights = kept weights - rate mean / (sqrt(square) + epsilon), after both moments take a step.
struct AdamW {
  ConstMatrixRef gradient;
  MatrixRef weights, mean, square;
  AdamSettings settings;
};

void validate(const NormalizeGradient& op);
void validate(const ActivateGradient& op);
void validate(const AttentionGradient& op);
void validate(const LossGradient& op);
void validate(const Scatter& op);
void validate(const AdamW& op);

}  // namespace residua::ops
