#include "ui/figures/line_chart.h"

#include <QChart>
#include <QGraphicsLayout>
#include <QGraphicsScene>
#include <QLineSeries>
#include <QPainter>
#include <QValueAxis>

#include "ui/figures/painting.h"

namespace residua::ui {
namespace {

QValueAxis* make_axis(double end, double step, const Theme& theme) {
  auto* axis = new QValueAxis;
  axis->setRange(0, end);
  axis->setTickType(QValueAxis::TicksDynamic);
  axis->setTickInterval(step);
  axis->setLabelFormat("%g");
  axis->setTruncateLabels(false);
  axis->setLabelsFont(text_font(10));
  axis->setLabelsBrush(theme.muted);
  axis->setLineVisible(false);
  axis->setGridLinePen(QPen(theme.raised, 1));
  return axis;
}

class LossChart final : public Figure {
 public:
  LossChart(Caption caption, LossSeries series)
      : Figure(std::move(caption)), series_(std::move(series)) {
    float largest = 0.01F;
    for (const float loss : series_.losses) {
      if (std::isfinite(loss)) largest = std::max(largest, loss);
    }
    y_step_ = nice_step(largest / 4);
    y_end_ = std::ceil(largest / y_step_) * y_step_;
  }

  bool needs_gui_thread() const override { return true; }
  QSizeF natural_size() const override { return {576, 260}; }

  void paint(QPainter& painter, const Frame& frame) const override {
    const QRectF plot = plot_area(frame);
    paint_chart(painter, frame);
    painter.setFont(text_font(11));
    painter.setPen(frame.theme.muted);
    draw_text(painter, {plot.center().x(), frame.size.height() - 8}, "Position", Qt::AlignHCenter);
    draw_upright_text(painter, {8, plot.center().y()}, "Loss (nats)", Qt::AlignHCenter);
    if (!series_.marker) return;
    const double x = point_at(*series_.marker, 0, plot).x();
    painter.setFont(text_font(10));
    draw_text(painter, {x + 16, plot.top() + 9}, series_.marker_label, Qt::AlignLeft);
    painter.setPen(QPen(frame.theme.muted, 1, Qt::DashLine));
    painter.drawLine(QPointF(x, plot.top()), QPointF(x, plot.bottom()));
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    const QRectF plot = plot_area(frame);
    if (series_.losses.empty() || !plot.adjusted(-8, -8, 8, 8).contains(point)) return std::nullopt;
    return clamped(std::llround((point.x() - plot.left()) / plot.width() * x_end()) - 1);
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    if (!target.query || *target.query >= std::ssize(series_.losses)) return {};
    const QPointF centre =
        point_at(*target.query + 1, series_.losses[*target.query], plot_area(frame));
    return std::isfinite(centre.y()) ? QRectF(centre - QPointF(3, 3), QSizeF(6, 6)) : QRectF();
  }

  QString describe(const Target& target) const override {
    const Index position = *target.query + 1;
    const QString name =
        series_.run ? series_.run->named(position) : QString("Position %1").arg(position);
    return name + "\nLoss  " + decimal(series_.losses[*target.query], 4);
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    if (series_.losses.empty()) return std::nullopt;
    return clamped(from.query.value_or(-1) + direction.x());
  }

  void write_data(CsvWriter& csv) const override {
    series_.run ? csv.row("position", "id", "token", "loss") : csv.row("position", "loss");
    for (Index position = 1; position <= std::ssize(series_.losses); ++position) {
      csv.add(position);
      if (series_.run) csv.add(Index{series_.run->prompt.ids[position]});
      if (series_.run) csv.add(series_.run->token_text(position));
      csv.row(series_.losses[position - 1]);
    }
  }

 private:
  static QRectF plot_area(const Frame& frame) {
    return {46, 10, std::max(frame.size.width() - 62, 20.0),
            std::max(frame.size.height() - 50, 20.0)};
  }
  double x_end() const {
    return static_cast<double>(std::max<Index>(std::ssize(series_.losses), 2));
  }
  Target clamped(Index query) const {
    return {.query = std::clamp<Index>(query, 0, std::ssize(series_.losses) - 1)};
  }
  QPointF point_at(Index position, double loss, const QRectF& plot) const {
    return {plot.left() + plot.width() * static_cast<double>(position) / x_end(),
            plot.bottom() - plot.height() * loss / y_end_};
  }

  void paint_chart(QPainter& painter, const Frame& frame) const {
    QList<QPointF> points;
    for (Index i = 0; i < std::ssize(series_.losses); ++i) {
      if (std::isfinite(series_.losses[i]))
        points.append({static_cast<double>(i + 1), series_.losses[i]});
    }
    QGraphicsScene scene;
    auto* chart = new QChart;
    scene.addItem(chart);
    auto* line = new QLineSeries;
    line->replace(points);
    chart->addSeries(line);
    // A wide pen on a long, jagged line is slow to draw, and hides its shape.
    line->setPen(QPen(frame.theme.accent, points.size() > 200 ? 0.5 : 1.75, Qt::SolidLine,
                      Qt::RoundCap, Qt::RoundJoin));
    line->setPointsVisible(points.size() <= 40);
    line->setMarkerSize(2);

    const QRectF plot = plot_area(frame);
    const double x_step = nice_step(std::max(x_end() * 56 / plot.width(), 1.0));
    QValueAxis* x = make_axis(x_end(), x_step, frame.theme);
    QValueAxis* y = make_axis(y_end_, y_step_, frame.theme);
    x->setGridLineVisible(false);
    chart->addAxis(x, Qt::AlignBottom);
    chart->addAxis(y, Qt::AlignLeft);
    line->attachAxis(x);
    line->attachAxis(y);
    chart->legend()->hide();
    chart->setBackgroundVisible(false);
    chart->setMargins({});
    chart->layout()->setContentsMargins(0, 0, 0, 0);
    const QRectF whole({}, frame.size);
    chart->setGeometry(whole);
    chart->setPlotArea(plot);
    chart->layout()->activate();
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    scene.render(&painter, whole, whole);
    painter.restore();
  }

  LossSeries series_;
  double y_step_ = 1;
  double y_end_ = 1;
};

}  // namespace

FigurePtr loss_chart(Caption caption, LossSeries series) {
  return std::make_shared<LossChart>(std::move(caption), std::move(series));
}

}  // namespace residua::ui
