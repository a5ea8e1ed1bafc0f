#pragma once

#include <QImage>
#include <optional>

#include "ui/charts/export_options.h"
#include "ui/charts/page.h"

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

/// With its title, on white whatever the window's theme.
QImage render_image(const Figure& figure, const ExportOptions& options);

/// The same, as large as fits in this many pixels.
QImage preview_image(const Figure& figure, ExportOptions options, QSizeF room);

/// Atomically. All formats but CSV need a QApplication.
void export_figure(const Figure& figure, const fs::path& path, const ExportOptions& options);

}  // namespace residua::ui
