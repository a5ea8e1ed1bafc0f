#pragma once

#include "ui/charts/record.h"
#include "ui/saved/view.h"

namespace residua::ui {

/// The record in an SVG or PNG of any version, as the present one has it. Throws if there is none.
FigureRecord read_exported_figure(const fs::path& path);

/// Nothing for a figure that only stands in for one, and that no request draws.
std::optional<Request> request_of(const Figure& figure);
/// The same, but a relative path that leads nowhere from the working folder is looked for from the
/// figure's folder and those above it, since its command most likely ran in one of them.
std::optional<Request> request_of(const FigureRecord& record);

/// Throws if writing `output` would replace the record's own file, or one that its request names.
void require_not_source(const fs::path& output, const FigureRecord& record);

}  // namespace residua::ui
