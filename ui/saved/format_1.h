#pragma once

#include "engine/analyses/request/request.h"
#include "ui/figures/figure_options.h"

namespace residua::ui {

// Version 1 of workspaces and of figure records kept a figure as its command, and a page as its
// controls' labels and list positions. What is here translates both, and never changes.

/// Rewrites a view's JSON as version 2 has it. What does not fit is left for the reader to refuse.
void upgrade_view(Json& view);

/// Nothing if it is not the command of an analysis. Any options of style in it go to `style`.
std::optional<Request> request_of_command(const std::string& command, FigureOptions& style);

}  // namespace residua::ui
