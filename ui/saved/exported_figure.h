#pragma once

#include "ui/charts/record.h"
#include "ui/saved/view.h"

namespace residua::ui {

/// The record in an SVG or PNG of any version, as the present one has it. Throws if there is none.
FigureRecord read_exported_figure(const fs::path& path);

/// Nothing for a figure that only stands in for one, and that no request draws.
std::optional<Request> request_of(const Figure& figure);

}  // namespace residua::ui
