#pragma once

#include "engine/paths/prompt_run.h"
#include "engine/units/spaces/unit_space.h"

namespace residua {

/// Of a head, an MLP or a unit.
Handle handle_on(const Component& target, const FoldedModel& model);

/// Gives it these values at `positions`, or with none at all of them. `values` has a row for each
/// position, or one for all.
Edit edit_setting(const Handle& handle, const Matrix& values, const std::vector<Index>& positions);

/// Interventions as edits to the forward pass. `before` must outlive the run.
class InterventionPlan {
 public:
  /// To freeze a pattern, `before` must have kept its layer. Throws for a position past the prompt,
  /// and for a reference that is too short or long to resample from.
  InterventionPlan(const PromptRun& before, const Interventions& interventions, const Task& task);
  /// For a caller that has made the edits of the ablations itself.
  InterventionPlan(const PromptRun& before, const Interventions& interventions,
                   std::vector<Edit> ablations)
      : before_(before), interventions_(interventions), edits_(std::move(ablations)) {}

  /// For a plan of the whole prompt.
  void add_to(RowPlan& plan) const;
  /// They are complete once that plan has run.
  const std::vector<FeatureSetting>& set_features() const { return set_features_; }

 private:
  void cut(const Intervention& each, RowPlan& plan) const;

  const PromptRun& before_;
  const Interventions& interventions_;
  std::vector<Edit> edits_;
  std::vector<FeatureSetting> set_features_;
};

}  // namespace residua
