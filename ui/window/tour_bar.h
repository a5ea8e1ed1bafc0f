#pragma once

#include "ui/state/workbench.h"
#include "ui/widgets/controls.h"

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
  QLabel* title_ = make_label({}, "title");
  QLabel* text_ = make_paragraph({}, "");
  QPushButton* back_ = make_button("Previous");
  QPushButton* next_ = make_button("Next", "primary");
  int step_ = 0;
  bool arriving_ = false;
};

}  // namespace residua::ui
