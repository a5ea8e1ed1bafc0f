#pragma once

#include "ui/figures/export_options.h"

namespace residua::ui {

/// In place of the `data` of a figure that has none.
QJsonObject drawing_data(const Figure& figure, const ExportOptions& options);
FigurePtr stored_drawing(Caption caption, const Fields& data);

}  // namespace residua::ui
