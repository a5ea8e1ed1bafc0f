#pragma once

#include <QFrame>
#include <QTimer>

#include "ui/state/workbench.h"

class QLabel;
class QProgressBar;
class QPushButton;

namespace residua::ui {

/// Work in progress, with Cancel; what was last saved; and the settings that results depend on.
class StatusBar : public QFrame {
  Q_OBJECT

 public:
  explicit StatusBar(Workbench& bench);

 private:
  Job* shown_job() const;
  void show_activity();
  void show_settings();

  Workbench& bench_;
  QLabel* message_;
  QProgressBar* progress_;
  QPushButton* cancel_;
  QLabel* settings_;
  QString notice_;
  QTimer patience_;  // quick work is never shown
  QTimer notice_life_;
  bool busy_ = false;
};

}  // namespace residua::ui
