#pragma once

#include "ui/charts/export_options.h"
#include "ui/charts/ink.h"

namespace residua::ui {

// How a figure and its heading are laid out on an exported page, whatever the file's format.

QSizeF natural_inches(const Figure& figure);
/// A size of this width that suits the figure, with the options' font and title.
QSizeF inches_at_width(const Figure& figure, double width, const ExportOptions& options);
/// The options' size, or else the figure's own. Throws if it is out of range.
QSizeF page_inches(const Figure& figure, const ExportOptions& options);

/// In pixels of a 96 dpi layout. It is on white whatever the window's theme.
void paint_page(QPainter& painter, const Figure& figure, const ExportOptions& options);

/// Throws if it names a font that is not installed, or a part, a series or an axis that the figure
/// lacks.
void check_annotation(const Figure& figure, const Annotation& annotation);
/// Where the result will fall short of what the options ask; empty if it will not.
QString shortfall(const Figure& figure, const ExportOptions& options);

}  // namespace residua::ui
