#pragma once

#include "engine/analyses/request/parameters.h"
#include "ui/charts/export_options.h"

namespace residua::ui {

/// How `-o` draws a figure, as the command line gives it.
struct FigureOptions {
  std::string preset;
  std::string size;
  std::optional<int> dpi;
  std::optional<double> font_points;
  std::optional<std::string> title;
  std::optional<Palette> palette;
  std::optional<double> color_range;
  bool strip = false;
  bool each_row = false;

  void parameters(Parameters& p);
  /// Throws `UsageError` for a size that cannot be read.
  void check() const;
  /// `base`, with whatever was given laid over it. It needs a QApplication.
  ExportOptions over(ExportOptions base, const Figure& figure) const;
};

}  // namespace residua::ui
