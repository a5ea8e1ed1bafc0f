#pragma once

#include <functional>
#include <vector>

#include "ui/charts/figure.h"

namespace residua::ui {

struct LegendEntry {
  enum class Mark { Line, Dashes, Dot, Ring, Square, OpenSquare, Ramp };

  QString text;
  QColor color;
  Mark mark = Mark::Line;
  /// A ramp follows its text, and has these two numbers at its ends. `shade` takes 0 to 1.
  QString least;
  QString most;
  std::function<QColor(double)> shade;
};

/// A dot, a ring or a square, as a plot and its legend both draw it.
void draw_marker(QPainter& painter, QPointF at, LegendEntry::Mark mark, const QColor& color,
                 const Theme& theme);

/// Entries side by side, on as many rows as they need.
class Legend {
 public:
  Legend(std::vector<LegendEntry> entries, const Theme& theme, double width);

  /// It is empty with no entries.
  QSizeF size() const { return size_; }
  void paint(QPainter& painter, QPointF corner) const;

 private:
  void paint_ramp(QPainter& painter, const LegendEntry& entry, QPointF at) const;

  std::vector<LegendEntry> entries_;
  std::vector<QPointF> places_;
  const Theme& theme_;
  QSizeF size_{0, 0};
};

}  // namespace residua::ui
