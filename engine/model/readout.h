#pragma once

#include "engine/core/task.h"
#include "engine/model/batch.h"

namespace residua {

/// The end of the forward pass: unembeds `x`, the stream after the final norm, and fills in each
/// row's logits, losses and predictions.
void read_out(const Model& model, const Batch& batch, const ConstMatrixRef& x, const Task& task);

/// The unembedding: all of it, or the columns of `tokens`.
Linear unembedding_of(const Model& model, std::span<const TokenId> tokens);

}  // namespace residua
