#pragma once

#include "ui/figures/path_source.h"
#include "ui/widgets/figure_panel.h"

namespace residua::ui {

/// A figure of the model, made off the GUI thread and only while it is in sight.
class AnalysisPanel : public FigurePanel {
  Q_OBJECT

 public:
  using Make = std::function<FigurePtr(const WeightsSource&, const Task&)>;
  using Show = std::function<void(const FigurePtr&)>;

  /// In a later lane than `Analysis`, the work goes on when the panel is hidden.
  AnalysisPanel(Workbench& bench, const QString& name, const QString& hint,
                Lane lane = Lane::Analysis);

  /// Does nothing if the panel is hidden, or if `key`, which stands for all that `make` depends on
  /// besides its source, is as it was last time.
  void request(const QString& key, const Make& make);
  /// The same for the prompt's traced run, which it waits for.
  void request_on_prompt(const QString& key,
                         const std::function<FigurePtr(const PathSource&, const Task&)>& make);
  /// The same for a figure that is shown as it fills in.
  void request_in_steps(
      const QString& key,
      const std::function<FigurePtr(const WeightsSource&, const Task&, const Show&)>& make);
  /// Shows no figure. The first of `jobs` that has not succeeded is the reason, else `why`.
  void wait_for(std::initializer_list<Job*> jobs, const QString& why);

 protected:
  void hideEvent(QHideEvent* event) override;

 private:
  QString key_;
  Computed<FigurePtr> figure_;
};

}  // namespace residua::ui
