#pragma once

#include "ui/widgets/figure_panel.h"

namespace residua::ui {

/// A figure of the model's weights, made off the GUI thread and only while it is in sight.
class AnalysisPanel : public FigurePanel {
  Q_OBJECT

 public:
  using Make = std::function<FigurePtr(const WeightsSource&, const Task&)>;

  AnalysisPanel(Workbench& bench, const QString& name, const QString& hint);

  /// Does nothing if the panel is hidden, or if `key`, which stands for all that `make` depends on
  /// besides its source, is as it was last time.
  void request(const QString& key, const Make& make);
  /// Shows no figure. The first of `jobs` that has not succeeded is the reason, else `why`.
  void wait_for(std::initializer_list<Job*> jobs, const QString& why);

 protected:
  void hideEvent(QHideEvent* event) override;

 private:
  CircuitStore& circuits_;
  QString key_;
  Computed<FigurePtr> figure_;
};

}  // namespace residua::ui
