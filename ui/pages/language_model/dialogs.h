#pragma once

#include "ui/state/workbench.h"

class QWidget;

namespace residua::ui {

/// Asks for a server, and has its model answer this rater's packet of the open study. However that
/// ends, the answers so far are imported.
void ask_to_rate_with_model(Workbench& bench, QWidget* parent, Index rater);

/// Asks for a server, and has its model label units of the open index.
void ask_to_label_with_model(Workbench& bench, QWidget* parent);

}  // namespace residua::ui
