#pragma once

#include "engine/compute/ops.h"

namespace residua::cpu {

void product(const ops::Product& op, int threads);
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

/// out = scale a b (+ out) in float32, on the calling thread, from inside `parallel_for`.
void multiply(const ConstView& a, const ConstView& b, const View& out, float scale,
              bool accumulate);

/// A matrix that is the calling thread's own until it asks again.
View thread_scratch(Index rows, Index cols);

}  // namespace residua::cpu
