#pragma once

#include "engine/model/head_scores.h"
#include "engine/paths/intervention.h"

namespace residua {

/// Head scores and the loss on repeated tokens, with interventions. Means and resampling are from
/// the same sequences with other random tokens in place of the first copy, so that nothing repeats.
HeadScores score_heads_under(const std::shared_ptr<const Model>& model,
                             const HeadScoresRequest& request, const Interventions& interventions,
                             const Task& task = {});

}  // namespace residua
