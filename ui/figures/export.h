#pragma once

#include <QImage>
#include <optional>

#include "ui/figures/figure.h"

namespace residua::ui {

enum class ExportFormat { Svg, Pdf, Png, Csv };

/// By extension, in any case.
std::optional<ExportFormat> format_of(const fs::path& path);

constexpr double kLayoutDpi = 96;

constexpr double kMaxInches = 200;
constexpr int kMinDpi = 24;
constexpr int kMaxDpi = 2400;
constexpr Index kMaxPixels = 250'000'000;

struct ExportOptions {
  std::optional<QSizeF> inches;  ///< By default, the figure's natural size.
  int dpi = 300;                 ///< For PNG.
  QRectF zoom = kWholeFigure;
};

QSizeF natural_inches(const Figure& figure);

/// With its title, on white whatever the window's theme.
QImage render_image(const Figure& figure, const ExportOptions& options);

/// Atomically. All formats but CSV need a QApplication.
void export_figure(const Figure& figure, const fs::path& path, const ExportOptions& options);

}  // namespace residua::ui
