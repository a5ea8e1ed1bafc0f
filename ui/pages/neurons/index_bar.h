#pragma once

#include <QFrame>

#include "ui/state/workbench.h"

class QLabel;
class QProgressBar;
class QPushButton;

namespace residua::ui {

/// Opens a file dialog, and then the index that is chosen: as the open one, or as the other.
void ask_for_index(NeuronStore& neurons, QWidget* parent, bool as_other = false);

/// Which index is open, how a scan is going, and the one thing to do next.
class IndexBar : public QFrame {
  Q_OBJECT

 public:
  explicit IndexBar(Workbench& bench);

 private:
  void refresh();
  void ask_to_scan();
  void ask_to_export_labels();

  Workbench& bench_;
  QLabel* text_;
  QProgressBar* progress_;
  QPushButton* next_;
  std::function<void()> next_step_;
};

}  // namespace residua::ui
