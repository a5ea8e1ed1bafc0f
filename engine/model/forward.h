#pragma once

#include <span>
#include <vector>

#include "engine/core/task.h"
#include "engine/model/model.h"
#include "engine/model/run_plan.h"

namespace residua {

/// The one forward pass, on the weights as loaded. Rows do not affect each other.
std::vector<RowResult> forward(const Model& model, std::span<const RowPlan> plans,
                               const Task& task = {}, const BatchPlan& together = {});
RowResult forward(const Model& model, const RowPlan& plan, const Task& task = {});

/// What the MLP of `layer` writes when each row of `residual` is all that it sees.
Tensor mlp_output(const Model& model, Index layer, const ConstMatrixRef& residual);

/// The logits of rows that have been through the final norm: all of them, or those of `tokens`.
Tensor unembed(const Model& model, const ConstMatrixRef& x, std::span<const TokenId> tokens = {});

/// The attention of `layer` over `rows`, as the forward pass runs it.
ops::Attention attention_op(const Architecture& architecture, Index layer,
                            std::span<const ops::AttentionRow> rows);

/// NaN if there are none.
float mean_loss(std::span<const float> token_losses);

}  // namespace residua
