#pragma once

#include <QRectF>
#include <QStringList>
#include <vector>

#include "ui/charts/figure.h"

namespace residua::ui {

constexpr double kTickLength = 2.5;
/// From an axis to its labels.
constexpr double kTickGap = kTickLength + 2;

struct Tick {
  double value = 0;
  QString text;
};

/// The multiples of `step` from `low` to `high`, all with the same number of decimals.
std::vector<Tick> ticks_between(double low, double high, double step);
double widest(const QFont& font, const std::vector<Tick>& ticks);

/// "125M"
QString short_count(double count);

/// The title of an axis or of a colour bar, on as many lines as it needs.
class AxisTitle {
 public:
  /// It must stay between 0 and `length` along its axis. With no length, it has one line.
  AxisTitle(const Theme& theme, const QString& text, double length);

  /// Zero if there is no text.
  double thickness() const;
  /// Each is centred as near to `middle` as it can be.
  void paint_level(QPainter& painter, double middle, double top) const;
  void paint_upright(QPainter& painter, double middle, double left) const;

 private:
  double centre_near(double middle) const;

  QFont font_;
  QColor color_;
  double length_;
  QStringList lines_;
};

/// What the plots with a numeric y axis have alike: its ticks and grid, the two titles, and the
/// lines along the left and the bottom.
struct ValueAxes {
  ValueAxes(const Frame& page, const QString& x_text, const QString& y_text);

  /// With `y_ticks` set.
  double left_margin() const;
  /// Below labels that are this many lines high.
  double bottom_margin(Index label_lines = 1) const;

  /// `y_of` places a tick's value.
  void paint_grid(QPainter& painter, const QRectF& area,
                  const std::function<double(double)>& y_of) const;
  void paint(QPainter& painter, const QRectF& area, const std::function<double(double)>& y_of,
             Index label_lines = 1) const;
  /// Draws the mark, and the label unless it would touch the one before or leave the frame. Call it
  /// from left to right.
  void paint_x_tick(QPainter& painter, QPointF at, const QStringList& lines);

  const Frame& frame;
  AxisTitle x_title;
  AxisTitle y_title;
  std::vector<Tick> y_ticks;

 private:
  double free_from_ = 0;
};

/// For the lines of axes and their ticks.
QPen axis_pen(const Frame& frame);
/// Light in print, and a whole pixel on screen.
QPen grid_pen(const Frame& frame, bool at_zero = false);

}  // namespace residua::ui
