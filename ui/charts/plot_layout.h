#pragma once

#include "ui/charts/color_bar.h"
#include "ui/charts/legend.h"
#include "ui/charts/plot.h"

namespace residua::ui {

inline bool is_drawn(const PlotPoint& point) {
  return std::isfinite(point.x) && std::isfinite(point.y);
}
/// Where an x lies along its axis.
inline double along_x(const Plot& plot, double x) { return plot.log_x ? std::log10(1 + x) : x; }

/// Where everything in a plot goes, and how it looks. The painter and the window's interactive
/// chart both draw from this. The plot's `range` must be set.
class PlotLayout {
 public:
  PlotLayout(const Plot& plot, const Frame& frame);

  const QMarginsF& margins() const { return margins_; }
  /// Of the data.
  const QRectF& area() const { return area_; }
  /// The lowest x and y in view and their extents, with x as `along_x` gives it.
  const QRectF& range() const { return range_; }
  QPointF place(double x, double y) const;
  /// Empty if the point is not in view.
  QRectF box_of(const PlotPoint& point) const;

  const std::vector<Tick>& x_ticks() const { return x_ticks_; }
  const std::vector<Tick>& y_ticks() const { return axes_.y_ticks; }

  bool is_scatter() const { return plot_.series.front().style == PlotSeries::Style::Points; }
  bool is_shown(const PlotSeries& series) const;

  QColor color_of(const PlotSeries& series) const;
  QPen pen_of(const PlotSeries& series) const;
  /// Dots are partly transparent and have no pale edge, so that a dense cluster is darker.
  QColor fill_of(const PlotSeries& series, const PlotPoint& point) const;
  /// Zero for a line with no dots.
  double dot_radius(const PlotSeries& series) const;
  /// Half a bar's width, along x.
  double half_bar(const PlotSeries& series) const;

  QRectF legend_area() const;

  /// These draw the whole plot, in this order.
  void paint_legend(QPainter& painter) const;
  void paint_grid(QPainter& painter) const;
  void paint_axes(QPainter& painter) const;
  /// The rings of a disc, the dashed lines and the faint series.
  void paint_backdrop(QPainter& painter) const;
  void paint_series(QPainter& painter) const;
  /// The names of points and rings, and the colour bar.
  void paint_names(QPainter& painter) const;

 private:
  std::vector<LegendEntry> legend_entries() const;
  double x_at(double along) const;
  void choose_ticks(QSizeF size);
  void paint_one(QPainter& painter, const PlotSeries& series) const;
  std::vector<Tick> rings() const;
  void paint_disc(QPainter& painter) const;

  const Plot& plot_;
  const Frame& frame_;
  ColorScale shades_;
  ValueAxes axes_;
  std::vector<Tick> x_ticks_;
  QMarginsF margins_;
  QRectF area_;
  QRectF range_;
};

}  // namespace residua::ui
