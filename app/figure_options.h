#pragma once

#include <optional>
#include <string>

#include "ui/charts/export_options.h"

namespace residua::app {

/// How `-o` draws a figure, as the command line gives it.
struct FigureOptions {
  std::string size;
  std::string preset;
  std::optional<int> dpi;
  std::optional<double> font_points;
  std::optional<std::string> title;
  std::string palette;
  std::optional<double> color_range;
  bool strip = false;

  /// Throws `UsageError` for a size that cannot be read.
  void check() const;
  /// `base`, with whatever was given laid over it. It needs a QApplication.
  ui::ExportOptions over(ui::ExportOptions base, const ui::Figure& figure) const;
};

}  // namespace residua::app
