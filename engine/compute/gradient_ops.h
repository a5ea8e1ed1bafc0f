#pragma once

#include "engine/compute/ops.h"

/// The operations of the seam that the backward pass and the optimiser use. `d_x` is a gradient
/// with respect to `x`, and has its shape.
namespace residua::ops {

/// Of a `Normalize` or a `SoluNorm`, whose input was `x`.
struct NormalizeGradient {
  ConstMatrixRef x;
  ConstMatrixRef d_out;
  MatrixRef d_x;  ///< May be `d_out`, unless it accumulates.
  NormKind kind = NormKind::Layer;
  float epsilon = 0;
  ConstMatrixRef gain;
  MatrixRef d_gain;
  MatrixRef d_bias;
  bool accumulate = false;  ///< Into `d_x`.
  Index blocks = 1;         ///< The norm acts within this many equal groups of columns.
  bool after_solu = false;  ///< It is of a `SoluNorm`.
  bool frozen = false;      ///< The scale is taken as a constant.
  /// One column, with a row for each block. If it is given, `x` is the input after it was centred
  /// and divided by this.
  ConstMatrixRef scale;
  MatrixRef d_scale;  ///< Shaped like `scale`.
};

/// Of an `Activate`. It turns `d` from the gradient of the output into that of `x`, in place.
struct ActivateGradient {
  ConstMatrixRef x;
  MatrixRef d;
  Activation kind = Activation::Gelu;
  ConstMatrixRef multiplier;
  MatrixRef d_multiplier;
  float cap = 0;
  /// The slope is taken as f(x) / x, and with a multiplier each factor gets half of its gradient.
  /// The inputs times their gradients then add up to the output times its own.
  bool frozen = false;
};

/// One sequence. Its queries stand at the last positions of its keys.
struct AttentionGradientRow {
  ConstMatrixRef q, d_z;  ///< [n, heads * d_head]
  ConstMatrixRef k, v;    ///< [start + n, kv_heads * d_head]
  /// All [n, heads * d_head]: each query head has its own, and the first `start` keys get none.
  /// Without `d_q` and `d_k`, the pattern is taken as a constant.
  MatrixRef d_q, d_k, d_v;
  MatrixRef d_scores, d_pattern;  ///< [heads * n, start + n], and zero where masked.
};

/// Of an `Attention`. It makes the patterns again, so they need not be kept. The rows all have the
/// same heads.
struct AttentionGradient {
  std::span<const AttentionGradientRow> rows;
  Index d_head = 0;
  float scale = 1;
  float cap = 0;
  Index window = 0;
};

/// out[i][j] is the dot product of the j-th of `out.cols` equal blocks of row i, in `a` and in `b`.
struct BlockProducts {
  ConstMatrixRef a, b;
  MatrixRef out;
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
void validate(const BlockProducts& op);
void validate(const LossGradient& op);
void validate(const Scatter& op);
void validate(const AdamW& op);

}  // namespace residua::ops
