#pragma once

#include <QImage>
#include <optional>

#include "ui/charts/export_options.h"

namespace residua::ui {

enum class ExportFormat { Svg, Pdf, Png, Csv };

/// The keys are the files' extensions.
constexpr auto choices_of(ExportFormat) {
  return std::to_array<Choice<ExportFormat>>({{ExportFormat::Svg, "svg", "SVG"},
                                              {ExportFormat::Pdf, "pdf", "PDF"},
                                              {ExportFormat::Png, "png", "PNG"},
                                              {ExportFormat::Csv, "csv", "CSV"}});
}

/// By extension, in any case.
std::optional<ExportFormat> format_of(const fs::path& path);

QSizeF natural_inches(const Figure& figure);
/// A size of this width that suits the figure, with the options' font and title.
QSizeF inches_at_width(const Figure& figure, double width, const ExportOptions& options);

/// What the page leaves for the figure itself, in its own units.
QSizeF figure_area(const Figure& figure, const ExportOptions& options);
/// Where the result will fall short of what the options ask; empty if it will not.
QString shortfall(const Figure& figure, const ExportOptions& options);

/// With its title, on white whatever the window's theme.
QImage render_image(const Figure& figure, const ExportOptions& options);

/// Atomically. All formats but CSV need a QApplication.
void export_figure(const Figure& figure, const fs::path& path, const ExportOptions& options);

}  // namespace residua::ui
