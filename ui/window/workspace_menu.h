#pragma once

#include <QMenu>

#include "ui/state/workbench.h"

namespace residua::ui {

/// Opens and saves workspaces, and lists the pinned figures.
class WorkspaceMenu : public QMenu {
  Q_OBJECT

 public:
  WorkspaceMenu(Workbench& bench, QWidget* window);

 signals:
  void pin_wanted();

 private:
  void save_as();
  void list_pins();
  void ask_to_redraw();

  Workbench& bench_;
  QWidget* window_;
  QMenu* pins_;
  QMenu* unpin_;
  QAction* redraw_;
};

}  // namespace residua::ui
