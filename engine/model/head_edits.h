#pragma once

#include <span>

#include "engine/model/model.h"
#include "engine/model/run_plan.h"

namespace residua {

/// Carries out a row's head edits for `layer`, whose input is `residual`.
AttentionInputs edit_heads(const Model& model, Index layer, const RowPlan& plan, AttentionInputs in,
                           const ConstMatrixRef& residual, std::span<const std::int32_t> positions);

}  // namespace residua
