#pragma once

#include "engine/analyses/mlp_neurons.h"
#include "ui/panels/analysis_panel.h"

namespace residua::ui {

/// The neurons of the selected MLP, by what they add to a logit. Hidden while no MLP is selected.
class NeuronsPanel : public AnalysisPanel {
 public:
  explicit NeuronsPanel(Workbench& bench);

  /// For a page's `refresh`. It is hidden unless it `applies` to what the page shows.
  void follow(bool applies, const AnswerOptions& target, const Inputs& inputs);
};

/// The answers that a task's source gives beside its rows, as attribution takes them.
inline AnswerOptions answers_of(const TaskSource& task) {
  return {.answer = task.answer, .versus = task.versus, .by_id = task.by_id};
}

}  // namespace residua::ui
