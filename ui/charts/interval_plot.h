#pragma once

#include "engine/core/estimate.h"
#include "ui/charts/figure.h"

namespace residua::ui {

struct IntervalPoint {
  Index tick = 0;
  Estimate estimate;
  double n = NAN;
};

struct IntervalSeries {
  QString name;
  std::vector<IntervalPoint> points;
  Index color = 0;
  bool dashed = false;
};

struct IntervalTick {
  double x = 0;
  QString label;
};

struct IntervalPlot {
  QString x_title;
  QString y_title;
  std::vector<IntervalTick> ticks;  ///< From left to right.
  std::vector<IntervalSeries> series;
  bool joined = false;
  bool shares = true;          ///< From 0 to 100%. Otherwise the axis goes round the intervals.
  std::optional<double> rule;  ///< A dashed line at this y.
  QString rule_label;
  QString note;  ///< Beneath it, where it cannot be cropped off unnoticed.
};

/// Points with error bars, side by side at each tick.
FigurePtr interval_plot(Caption caption, IntervalPlot plot);

/// "125M"
QString short_count(double count);

}  // namespace residua::ui
