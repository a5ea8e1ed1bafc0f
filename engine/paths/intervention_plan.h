#pragma once

#include "engine/circuits/algebra.h"
#include "engine/paths/prompt_run.h"

namespace residua {

/// Interventions as edits to the forward pass. It owns their values, so it must outlive the run.
class InterventionPlan {
 public:
  /// To freeze a pattern, `before` must have kept its layer. Throws for a position past the prompt,
  /// and for a reference that is too short or long to resample from.
  InterventionPlan(const PromptRun& before, const Interventions& interventions, const Task& task);

  /// For a plan of the whole prompt.
  void add_to(RowPlan& plan) const;

 private:
  void ablate(const Intervention& each, const Tensor& source, bool skip_first);
  void cut(const Intervention& each, RowPlan& plan) const;

  const PromptRun& before_;
  const Interventions& interventions_;
  std::vector<Edit> edits_;
  std::vector<Matrix> values_;
};

}  // namespace residua
