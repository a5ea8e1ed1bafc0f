#pragma once

#include <QFrame>

#include "ui/state/workbench.h"

class QLabel;
class QPushButton;

namespace residua::ui {

/// Walks through the two papers' results, on the bundled models and the ordinary pages.
class TourBar : public QFrame {
  Q_OBJECT

 public:
  explicit TourBar(Workbench& bench);

  void start();

 private:
  void go_to(int step);
  void scan_if_needed();

  Workbench& bench_;
  QLabel* title_;
  QLabel* text_;
  QPushButton* back_;
  QPushButton* next_;
  int step_ = 0;
  bool arriving_ = false;
};

}  // namespace residua::ui
