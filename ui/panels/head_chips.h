#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

class QLineEdit;
class QPushButton;
class QToolButton;

namespace residua::ui {

/// The legend of the overlaid heads. A chip isolates its head, its cross removes it, and the field
/// after them adds a head by name.
class HeadChips : public QWidget {
  Q_OBJECT

 public:
  explicit HeadChips(Workbench& bench);

 private:
  struct Chip {
    QPushButton* name;
    QToolButton* remove;
  };

  void refresh();
  void isolate(Index slot);
  void add_typed();

  Workbench& bench_;
  std::vector<Chip> chips_;
  QLineEdit* field_;
};

}  // namespace residua::ui
