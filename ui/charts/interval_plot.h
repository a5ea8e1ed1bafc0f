#pragma once

#include "engine/core/estimate.h"
#include "ui/charts/axes.h"

namespace residua::ui {

struct IntervalPoint {
  Index tick = 0;
  Estimate estimate;
  double n = NAN;
};

/// In place of a colour of the palette: grey, for a reference.
constexpr Index kNeutralColor = -1;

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

/// A dashed line at the share that guessing would reach.
struct ChanceLine {
  double y = 0;
  std::optional<Index> tick;  ///< It spans only this one, or else them all.
  QString label = "Chance";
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
  QString note;               ///< Beneath it, where it cannot be cropped off unnoticed.
  bool shows_values = false;  ///< Beside each point, if there is room.
  std::vector<ChanceLine> chance;
};

/// Points with error bars, side by side at each tick.
FigurePtr interval_plot(Caption caption, IntervalPlot plot);

}  // namespace residua::ui
