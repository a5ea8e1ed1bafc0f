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
  std::vector<std::string> labels;  ///< Each is PART=TEXT.
  std::vector<std::string> outlines;
  std::vector<std::string> hidden;
  std::optional<std::string> x_title;
  std::optional<std::string> y_title;
  std::optional<std::string> bar_title;
  std::string font;
  std::optional<double> title_points;
  std::optional<double> tick_points;

  void parameters(Parameters& p);
  /// Throws `UsageError` for a size or a label that cannot be read.
  void check() const;
  /// `base`, with whatever was given laid over it. It needs a QApplication.
  ExportOptions over(ExportOptions base, const Figure& figure) const;

 private:
  Annotation annotated(Annotation base, const Figure& figure) const;
};

}  // namespace residua::ui
