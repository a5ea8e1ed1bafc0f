#pragma once

#include <QPushButton>

#include "ui/state/workbench.h"

namespace residua::ui {

/// "Zero head 5.1 at 4, 7-9", "Cut 4.11 → 5.1 K"
QString title_of(const Intervention& intervention);

/// A menu of interventions on the selected head, and a dialog for any other.
class InterveneButton : public QPushButton {
  Q_OBJECT

 public:
  explicit InterveneButton(Workbench& bench);

 private:
  void fill_menu();
  void ask();

  Workbench& bench_;
};

}  // namespace residua::ui
