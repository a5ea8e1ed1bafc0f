#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

class QLabel;
class QPushButton;

namespace residua::ui {

/// The current model's name and size. Its menu switches between the open models.
class ModelBar : public QWidget {
  Q_OBJECT

 public:
  /// `actions` go in the menu, below the open models.
  ModelBar(Workbench& bench, QList<QAction*> actions);

 private:
  void refresh();
  void fill_menu();

  Workbench& bench_;
  QList<QAction*> actions_;
  QPushButton* name_;
  QLabel* summary_;
};

}  // namespace residua::ui
