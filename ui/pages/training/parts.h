#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

namespace residua::ui {

using FolderAction = std::function<void(const QString& folder)>;

/// Training, series of checkpoints, and evaluation.
QWidget* make_training_page(Workbench& bench);
QWidget* make_run_tab(Workbench& bench, const FolderAction& show_checkpoints);
QWidget* make_evaluation_tab(Workbench& bench);

}  // namespace residua::ui
