#include "ui/panels/live_chart.h"

#include <QAreaSeries>
#include <QCategoryAxis>
#include <QChartView>
#include <QCoreApplication>
#include <QGraphicsLayout>
#include <QLegendMarker>
#include <QLineSeries>
#include <QScatterSeries>

#include "ui/charts/painting.h"
#include "ui/charts/plot_layout.h"

namespace residua::ui {
namespace {

QList<QPointF> points_along(const Plot& plot, const PlotSeries& series) {
  QList<QPointF> points;
  for (const PlotPoint& point : series.points) {
    if (is_drawn(point)) points.emplace_back(along_x(plot, point.x), point.y);
  }
  return points;
}

QAbstractSeries* filled_between(const QList<QPointF>& upper, const QList<QPointF>& lower,
                                const QColor& color) {
  auto* area = new QAreaSeries;
  const auto edge = [area](const QList<QPointF>& points) {
    auto* line = new QLineSeries(area);
    line->replace(points);
    return line;
  };
  area->setUpperSeries(edge(upper));
  area->setLowerSeries(edge(lower));
  area->setPen(QPen(Qt::transparent));
  area->setBrush(color);
  return area;
}

QAbstractSeries* band_series(const Plot& plot, const PlotSeries& series, const QColor& color) {
  QList<QPointF> upper = points_along(plot, series);
  QList<QPointF> lower = upper;
  for (int i = 0; i < upper.size(); ++i) std::tie(lower[i].ry(), upper[i].ry()) = series.band[i];
  return filled_between(upper, lower, with_opacity(color, 0.2));
}

// Qt's own bars stand on categories, and not on a numeric axis.
QAbstractSeries* bar_series(const Plot& plot, const PlotSeries& series, const PlotLayout& layout) {
  const double half = layout.half_bar(series);
  QList<QPointF> outline;
  for (const QPointF& top : points_along(plot, series))
    outline.append({{top.x() - half, 0},
                    {top.x() - half, top.y()},
                    {top.x() + half, top.y()},
                    {top.x() + half, 0}});
  return filled_between(outline, {outline.value(0), outline.value(outline.size() - 1)},
                        layout.color_of(series));
}

QAbstractSeries* point_series(const Plot& plot, const PlotSeries& series,
                              const PlotLayout& layout) {
  const bool is_line = series.style == PlotSeries::Style::Line;
  QXYSeries* made = is_line ? static_cast<QXYSeries*>(new QLineSeries) : new QScatterSeries;
  made->replace(points_along(plot, series));
  made->setPen(layout.pen_of(series));
  if (is_line) {
    made->setPointsVisible(layout.dot_radius(series) > 0);
    made->setMarkerSize(std::max(layout.dot_radius(series), 1.0));
    return made;
  }
  made->setMarkerSize(2 * layout.dot_radius(series));
  made->setBrush(layout.fill_of(series, {}));
  QHash<int, QHash<QXYSeries::PointConfiguration, QVariant>> shades;
  for (const PlotPoint& point : series.points) {
    if (is_drawn(point) && !plot.shade_title.isEmpty())
      shades.insert(static_cast<int>(shades.size()),
                    {{QXYSeries::PointConfiguration::Color, layout.fill_of(series, point)}});
  }
  made->setPointsConfiguration(shades);
  return made;
}

void set_ticks(QCategoryAxis& axis, const std::vector<Tick>& ticks, double low, double high) {
  for (const QString& label : axis.categoriesLabels()) axis.remove(label);
  axis.setStartValue(low - (high - low));
  for (const Tick& tick : ticks) axis.append(tick.text, tick.value);
  axis.setRange(low, high);
}

}  // namespace

class LiveChart::View final : public QChartView {
 public:
  View(LiveChart* owner, std::function<void(QPainter&)> paint_over)
      : QChartView(new QChart, owner), owner_(*owner), paint_over_(std::move(paint_over)) {
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setRenderHint(QPainter::Antialiasing);
    setRubberBand(QChartView::RectangleRubberBand);
    setViewportUpdateMode(QGraphicsView::FullViewportUpdate);
    chart()->setBackgroundVisible(false);
    chart()->setMargins({});
    chart()->layout()->setContentsMargins(0, 0, 0, 0);
    chart()->legend()->detachFromChart();
    chart()->legend()->setContentsMargins(0, 0, 0, 0);
    chart()->legend()->layout()->setContentsMargins(0, 0, 0, 0);
    chart()->legend()->setMarkerShape(QLegend::MarkerShapeFromSeries);
    chart()->addAxis(x_, Qt::AlignBottom);
    chart()->addAxis(y_, Qt::AlignLeft);
    for (QCategoryAxis* axis : {x_, y_}) {
      axis->setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
      axis->setLabelsVisible(false);
      axis->setLineVisible(false);
    }
  }

  void show_figure(const FigurePtr& figure, const Frame& frame) {
    const bool is_new = figure != figure_ || &frame.theme != &frame_->theme;
    figure_ = figure;
    layout_.reset();
    layout_.emplace(plot(), frame_.emplace(frame));
    if (is_new) make_series();
    arrange();
    over_ = {};
    viewport()->update();
  }

  QRectF zoom() const {
    const QRectF whole = *plot().range;
    return {(x_->min() - whole.left()) / whole.width(),
            (whole.bottom() - y_->max()) / whole.height(), (x_->max() - x_->min()) / whole.width(),
            (y_->max() - y_->min()) / whole.height()};
  }

 private:
  const Plot& plot() const { return *figure_->live_plot(); }

  // Qt Charts reads a name as HTML, so it is escaped.
  QLegendMarker* add(QAbstractSeries* made, const PlotSeries* own, const QString& listed_as) {
    made->setName(listed_as.toHtmlEscaped());
    chart()->addSeries(made);
    made->attachAxis(x_);
    made->attachAxis(y_);
    QLegendMarker* marker = chart()->legend()->markers(made).front();
    drawn_.push_back({made, own, listed_as.isEmpty() ? nullptr : marker});
    marker->setVisible(!listed_as.isEmpty());
    return marker;
  }

  void make_series() {
    chart()->removeAllSeries();
    drawn_.clear();
    QStringList listed;
    for (const bool references : {true, false}) {
      for (const PlotSeries& series : plot().series) {
        if (series.faint || series.is_reference != references) continue;
        if (!series.band.empty())
          add(band_series(plot(), series, layout_->color_of(series)), &series, {});
        const bool is_listed = plot().series.size() > 1 && !listed.contains(series.name);
        listed << series.name;
        const QLegendMarker* marker =
            add((series.style == PlotSeries::Style::Bars ? bar_series : point_series)(
                    plot(), series, *layout_),
                &series, is_listed ? QString(series.name) : QString());
        connect(marker, &QLegendMarker::clicked, this,
                [this, name = series.name] { emit owner_.series_clicked(name); });
      }
    }
    if (plot().rules.empty()) return;
    // The backdrop has the dashed lines themselves.
    auto* key = new QLineSeries;
    key->setPen(QPen(frame_->theme.muted, 1, Qt::DashLine));
    add(key, nullptr, plot().rule_label);
  }

  void arrange() {
    const Theme& theme = frame_->theme;
    const QRectF& range = layout_->range();
    const QRectF& area = layout_->area();
    chart()->setPlotArea(area);
    set_ticks(*x_, layout_->x_ticks(), range.left(), range.right());
    set_ticks(*y_, layout_->y_ticks(), range.top(), range.bottom());
    for (QCategoryAxis* axis : {x_, y_}) {
      axis->setGridLinePen(grid_pen(*frame_));
      axis->setGridLineVisible(!plot().rim && (axis == y_ || layout_->is_scatter()));
    }
    for (const auto& [made, own, marker] : drawn_) {
      const bool is_shown = own == nullptr || layout_->is_shown(*own);
      made->setVisible(is_shown);
      // Qt Charts hides a series' entry with it, and shows it again with it.
      chart()->legend()->markers(made).front()->setVisible(marker != nullptr);
      if (marker == nullptr) continue;
      QFont font = theme.font(Typeface::kAxisSize);
      font.setStrikeOut(!is_shown);
      marker->setFont(font);
      marker->setLabelBrush(is_shown ? theme.text : theme.muted);
    }
    chart()->legend()->setGeometry(layout_->legend_area());
  }

  // Qt Charts 6.4 uses the item under the pointer without checking that there is one.
  void mousePressEvent(QMouseEvent* event) override {
    if (itemAt(event->pos()) != nullptr) QChartView::mousePressEvent(event);
  }

  void drawBackground(QPainter* painter, const QRectF& exposed) override {
    painter->fillRect(exposed, frame_->theme.surface);
    layout_->paint_backdrop(*painter);
  }

  // The axes' text is the painter's, so that it is as in an export. It is kept, as marks move
  // often.
  void drawForeground(QPainter* painter, const QRectF&) override {
    if (over_.isNull() || over_.devicePixelRatio() != devicePixelRatio()) {
      over_ = QPixmap(size() * devicePixelRatio());
      over_.setDevicePixelRatio(devicePixelRatio());
      over_.fill(Qt::transparent);
      QPainter own(&over_);
      layout_->paint_axes(own);
      layout_->paint_names(own);
      paint_annotation(own, *figure_, *frame_);
    }
    painter->drawPixmap(0, 0, over_);
    paint_over_(*painter);
  }

  struct Drawn {
    QAbstractSeries* made;
    const PlotSeries* own;  // null for the key to the dashed lines
    QLegendMarker* marker;  // null if it is not listed
  };

  LiveChart& owner_;
  std::function<void(QPainter&)> paint_over_;
  QCategoryAxis* x_ = new QCategoryAxis;
  QCategoryAxis* y_ = new QCategoryAxis;
  FigurePtr figure_;
  std::optional<Frame> frame_;
  std::optional<PlotLayout> layout_;
  std::vector<Drawn> drawn_;
  QPixmap over_;
};

LiveChart::LiveChart(QWidget* parent, std::function<void(QPainter&)> paint_over)
    : QWidget(parent), view_(new View(this, std::move(paint_over))) {
  setAttribute(Qt::WA_TransparentForMouseEvents);
  setAttribute(Qt::WA_NoMousePropagation);
}

void LiveChart::show_figure(const FigurePtr& figure, const Frame& frame) {
  resize(frame.size.toSize());
  view_->resize(size());
  view_->show_figure(figure, frame);
}

void LiveChart::take(const QMouseEvent& event) {
  const std::unique_ptr<QMouseEvent> copy(event.clone());
  QCoreApplication::sendEvent(view_->viewport(), copy.get());
}

QRectF LiveChart::zoom() const { return view_->zoom(); }

void LiveChart::repaint_marks() { view_->viewport()->update(); }

}  // namespace residua::ui
