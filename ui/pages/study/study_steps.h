#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

class QGridLayout;
class QLabel;
class QPushButton;

namespace residua::ui {

/// The plan, the raters' progress, and the steps from packets to unblinding. Nothing is by arm.
class StudySteps : public QWidget {
  Q_OBJECT

 public:
  explicit StudySteps(Workbench& bench);

 private:
  QLayout* make_steps();
  void refresh();
  void list_raters(const study::Study& study);
  void ask_to_lock();

  StudyStore& store_;
  StudyPtr shown_;
  QLabel* plan_;
  QLabel* warnings_;
  QGridLayout* raters_;
  std::array<QPushButton*, 4> buttons_{};
  std::array<QLabel*, 4> hints_{};
};

}  // namespace residua::ui
