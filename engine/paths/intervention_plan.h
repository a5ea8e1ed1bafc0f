#pragma once

#include "engine/paths/prompt_run.h"

namespace residua {

/// Interventions as edits to the forward pass. It must outlive the run.
class InterventionPlan {
 public:
  /// To freeze a pattern, `before` must have kept its layer. Throws for a position past the prompt,
  /// and for a reference that is too short or long to resample from.
  InterventionPlan(const PromptRun& before, const Interventions& interventions, const Task& task);

  /// For a plan of the whole prompt.
  void add_to(RowPlan& plan) const;

 private:
  void cut(const Intervention& each, RowPlan& plan) const;

  const PromptRun& before_;
  const Interventions& interventions_;
  std::vector<Edit> edits_;
};

}  // namespace residua
