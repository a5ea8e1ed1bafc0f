#pragma once

#include <QWidget>

#include "engine/analyses/eval.h"
#include "ui/state/live_job.h"
#include "ui/state/workbench.h"

class QCheckBox;
class QLineEdit;
class QSpinBox;

namespace residua::ui {

class CorpusField;
class FigurePanel;

/// Models against tasks, as a chart that fills in.
class EvaluationTab : public QWidget {
  Q_OBJECT

 public:
  explicit EvaluationTab(Workbench& bench);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void start();
  void refresh();

  Workbench& bench_;
  CorpusField* tasks_;
  QLineEdit* models_;
  QSpinBox* limit_;
  QCheckBox* start_token_;
  QCheckBox* normalized_;
  FigurePanel* chart_;
  LiveJob<train::EvaluationGrid> grid_;
};

}  // namespace residua::ui
