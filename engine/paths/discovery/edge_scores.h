#pragma once

#include "engine/core/task.h"
#include "engine/model/model.h"
#include "engine/paths/discovery/edge_space.h"
#include "engine/paths/tasks/measurement.h"
#include "engine/paths/tasks/prompt_task.h"

namespace residua {

/// Where edge attribution patching takes the metric's gradient.
enum class EdgeMethod {
  /// Averaged over runs whose embeddings step from the corrupt prompt's towards the clean one's.
  IntegratedGradients,
  CleanGradient,
};

constexpr auto choices_of(EdgeMethod) {
  return std::to_array<Choice<EdgeMethod>>({{EdgeMethod::IntegratedGradients, "eap-ig", "EAP-IG"},
                                            {EdgeMethod::CleanGradient, "eap", "EAP"}});
}

struct EdgeScoreRequest {
  EdgeMethod method = EdgeMethod::IntegratedGradients;
  Index steps = 5;  ///< Of the integrated gradients.
};

struct EdgeScores {
  Measurement measured;
  EdgeSpace space;
  /// By edge: its writer's clean output minus its corrupt one, times the gradient at its reader's
  /// input. It is summed over positions, and is the mean over the rows that are done.
  std::vector<float> scores;

  /// The `count` edges that are furthest from zero, furthest first.
  std::vector<Index> largest(Index count) const { return largest_in_size(scores, count); }
};

/// Throws if the method cannot score this task.
void check_edge_scores(const PromptTask& prompts, const EdgeScoreRequest& request);

/// Edge attribution patching (Syed et al., 2023), and the same with integrated gradients (Hanna et
/// al., 2024). `on_partial` sees the result as it fills in.
EdgeScores score_edges(const Model& model, const PromptTask& prompts,
                       const EdgeScoreRequest& request, const Task& task = {},
                       const std::function<void(const EdgeScores&)>& on_partial = {});

}  // namespace residua
