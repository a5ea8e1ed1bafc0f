#pragma once

#include <QWidget>
#include <functional>

#include "ui/charts/figure.h"

class QMouseEvent;

namespace residua::ui {

/// Shows a figure's `live_plot` with Qt Charts, which no other file includes. It lays the chart out
/// as the painter would, so the figure's own `target_at` and `outline` hold for it.
class LiveChart : public QWidget {
  Q_OBJECT

 public:
  /// `paint_over` draws on top of the chart. The chart gets no mouse events but those from `take`.
  LiveChart(QWidget* parent, std::function<void(QPainter&)> paint_over);

  /// Makes its series again only if the figure or the theme is another.
  void show_figure(const FigurePtr& figure, const Frame& frame);
  /// For the legend and the rubber band.
  void take(const QMouseEvent& event);
  /// After a rubber band has been let go: the share of the whole plot that it chose.
  QRectF zoom() const;
  void repaint_marks();

 signals:
  void series_clicked(const QString& name);

 private:
  class View;
  View* view_;
};

}  // namespace residua::ui
