#pragma once

#include <QStackedWidget>
#include <QTimer>

#include "ui/widgets/analysis_panel.h"

class QCheckBox;

namespace residua::ui {

/// Beside a head's pattern: the breakdown of the selected cell, or, since the interventions last
/// changed, the pattern without them.
class HeadAside : public QStackedWidget {
  Q_OBJECT

 public:
  explicit HeadAside(Workbench& bench);

 protected:
  void showEvent(QShowEvent*) override { pending_.start(0); }

 private:
  void refresh();

  Workbench& bench_;
  AnalysisPanel* score_;
  AnalysisPanel* before_;
  QTimer pending_;
  std::pair<std::optional<Index>, std::optional<Index>> cell_;
  QCheckBox* compares_;  // Never shown: a control, so that saved views hold it.
};

}  // namespace residua::ui
