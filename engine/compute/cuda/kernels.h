#pragma once

#include "engine/compute/cuda/stream.h"
#include "engine/compute/training_ops.h"

/// The launchers. Each only queues its work, but for those whose results are the host's.
namespace residua::cuda {

void gather(const ops::Gather& op, const Stream& stream);
void combine(const ops::Combine& op, const Stream& stream);
void normalize(const ops::Normalize& op, const Stream& stream);
void activate(const ops::Activate& op, const Stream& stream);
void rotate(const ops::Rotate& op, const Stream& stream);
void attention(const ops::Attention& op, const Stream& stream);
void predict(const ops::Predict& op, const Stream& stream);
void top_k(const ops::TopK& op, const Stream& stream);
void block_norms(const ops::BlockNorms& op, const Stream& stream);
void max_pool(const ops::MaxPool& op, const Stream& stream);
void survey(const ops::Survey& op, const Stream& stream);
void solu_norm(const ops::SoluNorm& op, const Stream& stream);
void normalize_gradient(const ops::NormalizeGradient& op, const Stream& stream);
void activate_gradient(const ops::ActivateGradient& op, const Stream& stream);
void loss_gradient(const ops::LossGradient& op, const Stream& stream);
void scatter(const ops::Scatter& op, const Stream& stream);
void adamw(const ops::AdamW& op, const Stream& stream);

class Products;
void attention_gradient(const ops::AttentionGradient& op, Products& products, const Stream& stream);
/// On square matrices, one above another: unscaled scores become their causal pattern, and the
/// pattern's gradient becomes theirs.
void score_gradient(const MatrixRef& scores, const MatrixRef& d_pattern, float scale,
                    const Stream& stream);

/// The one activation that reads a whole row.
void solu(const ops::Activate& op, const Stream& stream);

/// Writes `x` as a contiguous matrix of F32 or BF16, rounding to nearest.
void convert(const ConstMatrixRef& x, DType type, void* out, const Stream& stream);

}  // namespace residua::cuda
