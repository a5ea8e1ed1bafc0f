#pragma once

#include "ui/saved/view.h"

namespace residua::ui {

/// The view nearest to the figure that a command drew; nothing if no page shows such a figure.
std::optional<SavedView> view_of_command(const Caption& caption);

}  // namespace residua::ui
