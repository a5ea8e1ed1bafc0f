#pragma once

#include "engine/units/index/index.h"
#include "ui/charts/snippet_list.h"

namespace residua::ui {

/// The snippets of the figure of examples or of intervals, in its order.
std::vector<ShadedSnippet> shown_snippets(const UnitReport& report, bool by_interval);

}  // namespace residua::ui
