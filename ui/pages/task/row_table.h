#pragma once

#include "ui/state/workbench.h"

namespace residua::ui {

/// The task's rows with their metrics, which sorts by any column. Its current row is the task's,
/// and a double click opens that row as the prompt.
QWidget* make_row_table(Workbench& bench);

}  // namespace residua::ui
