#pragma once

#include <QWidget>

#include "ui/pages/request_page.h"
#include "ui/state/workbench.h"

namespace residua::ui {

RequestPage* make_study_page(Workbench& bench);
QWidget* make_study_steps(Workbench& bench);

/// Opens a file dialog, and then the study or the packet that is chosen.
void ask_for_study(Workbench& bench, QWidget* parent);
void ask_for_new_study(Workbench& bench, QWidget* parent);

}  // namespace residua::ui
