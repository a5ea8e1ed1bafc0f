#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

namespace residua::ui {

/// Training, series of checkpoints, and evaluation.
class TrainingPage : public QWidget {
  Q_OBJECT

 public:
  explicit TrainingPage(Workbench& bench);
};

}  // namespace residua::ui
