#pragma once

#include <span>

#include "engine/model/model.h"
#include "engine/model/run_plan.h"

namespace residua {

/// The weights by which one head makes one of its inputs.
struct HeadReader {
  Weight matrix;  ///< [d_model, d_head]
  Weight bias;
  bool normed = false;  ///< By an RMS norm of its own, with this gain.
  Weight gain;
  bool rotated = false;
  bool positioned = false;  ///< A shortformer adds the positions first.

  HeadReader(const Model& model, HeadId head, HeadInput input);
};

/// What a head would read from `residual`, whose rows stand at `positions`. `own_scale`, if given,
/// receives the scale of the head's own norm.
Tensor read_as_head(const Model& model, HeadId head, HeadInput input,
                    const ConstMatrixRef& residual, std::span<const std::int32_t> positions,
                    const MatrixRef& own_scale = {});

/// Gives each query head its own copy of its keys and values.
AttentionInputs ungrouped(const Model& model, AttentionInputs in);

/// Carries out a row's head edits for `layer`, whose input is `residual`.
AttentionInputs edit_heads(const Model& model, Index layer, const RowPlan& plan, AttentionInputs in,
                           const ConstMatrixRef& residual, std::span<const std::int32_t> positions);

}  // namespace residua
