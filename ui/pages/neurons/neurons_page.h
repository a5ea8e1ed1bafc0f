#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

namespace residua::ui {

/// The index, its list of neurons, and the selected one.
class NeuronsPage : public QWidget {
  Q_OBJECT

 public:
  explicit NeuronsPage(Workbench& bench);
};

}  // namespace residua::ui
