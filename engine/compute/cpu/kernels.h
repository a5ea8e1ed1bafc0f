#pragma once

#include "engine/compute/gradient_ops.h"
#include "engine/compute/sparse_ops.h"

namespace residua::cpu {

void product(const ops::Product& op, bool bf16, int threads);
void attention(const ops::Attention& op, int threads);

void gather(const ops::Gather& op, int threads);
void combine(const ops::Combine& op, int threads);
void normalize(const ops::Normalize& op, int threads);
void activate(const ops::Activate& op, int threads);
void rotate(const ops::Rotate& op, int threads);
void predict(const ops::Predict& op, int threads);
void top_k(const ops::TopK& op, int threads);
void block_norms(const ops::BlockNorms& op, int threads);
void max_pool(const ops::MaxPool& op, int threads);
void survey(const ops::Survey& op, int threads);
void solu_norm(const ops::SoluNorm& op, int threads);
void normalize_gradient(const ops::NormalizeGradient& op, int threads);
void activate_gradient(const ops::ActivateGradient& op, int threads);
void attention_gradient(const ops::AttentionGradient& op, int threads);
void block_products(const ops::BlockProducts& op, int threads);
void loss_gradient(const ops::LossGradient& op, int threads);
void scatter(const ops::Scatter& op, int threads);
void adamw(const ops::AdamW& op, int threads);
void sparsify(const ops::Sparsify& op, int threads);
void sparse_product(const ops::SparseProduct& op, int threads);
void sampled_product(const ops::SampledProduct& op, int threads);

struct Simd;
/// Fills `top` with the columns of the largest entries, largest first, ties to the lower column.
void select_top(const Simd& vectors, const float* x, Index n, std::span<std::int32_t> top);

/// A matrix that is the calling thread's own until it asks again.
MatrixRef thread_scratch(Index rows, Index cols);

}  // namespace residua::cpu
