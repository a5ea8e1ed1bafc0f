#pragma once

#include "ui/figures/figure.h"

namespace residua::ui {

struct PlotPoint {
  double x = 0;
  double y = 0;
  QString label;  ///< What the point is, for the pointer and the data.
  Target target;
  float shade = NAN;   ///< From 0 to 1, if points are coloured by a third quantity.
  bool named = false;  ///< Its label is drawn beside it.
};

struct PlotSeries {
  enum class Style { Line, Points, Bars };

  QString name;
  Style style = Style::Line;
  std::vector<PlotPoint> points;
};

struct Plot {
  QString x_title;
  QString y_title;
  std::vector<PlotSeries> series;
  std::optional<QRectF>
      range;               ///< Lowest x and y, and their extents. By default, round the points.
  bool from_zero = false;  ///< The y axis takes in zero.
  QString shade_title;
  std::optional<double> rule;  ///< A dashed line at this x.
  QString rule_label;
  /// In place of the columns series, label, x, y.
  std::function<void(CsvWriter&)> write_data;
};

/// Lines, points and bars on two axes. Points that are not finite are left out.
FigurePtr plot_figure(Caption caption, Plot plot);

}  // namespace residua::ui
