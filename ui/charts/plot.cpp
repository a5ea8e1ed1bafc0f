#include "ui/charts/plot.h"

#include <QPainter>

#include "ui/charts/color_scale.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

using Style = PlotSeries::Style;

bool is_drawn(const PlotPoint& point) { return std::isfinite(point.x) && std::isfinite(point.y); }

double along_x(const Plot& plot, double x) { return plot.log_x ? std::log10(1 + x) : x; }

QRectF range_of(const Plot& plot) {
  QPointF low(INFINITY, plot.from_zero ? 0 : INFINITY);
  QPointF high(-INFINITY, plot.from_zero ? 0 : -INFINITY);
  for (const PlotSeries& series : plot.series) {
    for (const PlotPoint& point : series.points) {
      if (!is_drawn(point)) continue;
      low = {std::min(low.x(), along_x(plot, point.x)), std::min(low.y(), point.y)};
      high = {std::max(high.x(), along_x(plot, point.x)), std::max(high.y(), point.y)};
    }
    for (const auto& [least, most] : series.band) {
      low.ry() = std::min(low.y(), least);
      high.ry() = std::max(high.y(), most);
    }
  }
  if (low.x() > high.x()) return {0, 0, 1, 1};
  const double width = high.x() > low.x() ? high.x() - low.x() : 20;
  const double step =
      nice_step(std::max(high.y() - low.y(), 1e-4 * (1e-6 + std::abs(high.y()))) / 5);
  const double bottom = std::floor(low.y() / step) * step;
  return {
      QPointF(low.x() - width / 50, bottom),
      QPointF(high.x() + width / 50, std::max(std::ceil(high.y() / step) * step, bottom + step))};
}

Json series_data(const PlotSeries& series) {
  Json points = Json::array();
  for (std::size_t i = 0; i < series.points.size(); ++i) {
    const PlotPoint& point = series.points[i];
    Json own{{"x", point.x}, {"y", point.y}};
    if (!point.label.isEmpty()) own["label"] = point.label;
    if (!std::isnan(point.shade)) own["shade"] = point.shade;
    if (point.named) own["named"] = true;
    if (i < series.band.size()) {
      own["least"] = series.band[i].first;
      own["most"] = series.band[i].second;
    }
    points.push_back(std::move(own));
  }
  return {{"name", series.name},
          {"style", key_of(series.style)},
          {"points", points},
          {"color", or_null(series.color)},
          {"faint", series.faint}};
}

PlotSeries stored_series(const JsonReader& data, bool log_x) {
  PlotSeries series{.name = read_text(data, "name"),
                    .style = data.choice("style", Style::Line),
                    .color = data.optional_integer("color", 0, 1 << 20),
                    .faint = data.flag("faint", false)};
  for (const JsonReader& point : data.sections("points")) {
    series.points.push_back({read_number(point, "x", log_x ? 0 : -1e15, 1e15),
                             read_number(point, "y"),
                             read_text(point, "label"),
                             {},
                             static_cast<float>(read_number(point, "shade")),
                             point.flag("named", false)});
    if (point.has("least") && point.has("most") && is_drawn(series.points.back()))
      series.band.emplace_back(read_number(point, "least"), read_number(point, "most"));
  }
  if (series.band.size() != series.points.size()) series.band.clear();
  return series;
}

class PlotFigure final : public Figure {
 public:
  PlotFigure(Caption caption, Plot plot)
      : Figure(std::move(caption)),
        plot_(std::move(plot)),
        range_(plot_.range.value_or(range_of(plot_))) {
    for (PlotSeries& series : plot_.series) {
      for (PlotPoint& point : series.points) {
        if (!is_drawn(point)) continue;
        point.target.item = std::ssize(points_);
        points_.push_back(&point);
        whole_x_ = whole_x_ && point.x == std::round(point.x);
      }
    }
  }

  QSizeF natural_size() const override { return {576, is_scatter() ? 440.0 : 280.0}; }

  void paint(QPainter& painter, const Frame& frame) const override {
    const QRectF area = area_of(frame);
    const ColorScale scale(frame.theme, 1);
    paint_axes(painter, area, frame.theme);
    if (!plot_.shade_title.isEmpty()) {
      scale.paint_bar(
          painter,
          {area.right() + 14, area.top(), ColorScale::kBarWidth, std::min(area.height(), 220.0)},
          plot_.shade_title);
    }
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(text_font(10));
    for (const PlotSeries& series : plot_.series) {
      if (series.faint)
        paint_series(painter, series, area, mix(frame.theme.muted, frame.theme.surface, 0.65),
                     scale, frame.theme);
    }
    QStringList listed;
    double x_listed = area.left();
    for (Index i = 0; i < std::ssize(plot_.series); ++i) {
      const PlotSeries& series = plot_.series[i];
      if (series.faint) continue;
      const Index slot = series.color.value_or(i);
      const QColor first = plot_.series.size() == 1 ? line_hue(frame.theme) : frame.theme.accent;
      const QColor color = slot == 0 ? first : Theme::series(slot);
      paint_series(painter, series, area, color, scale, frame.theme);
      if (plot_.series.size() == 1 || listed.contains(series.name)) continue;
      listed << series.name;
      painter.fillRect(QRectF(x_listed, 7, 10, 3), color);
      painter.setPen(frame.theme.text);
      draw_text(painter, {x_listed + 14, 8}, series.name, Qt::AlignLeft);
      x_listed += QFontMetricsF(painter.font()).horizontalAdvance(series.name) + 28;
    }
    if (!plot_.rule) return;
    const double x = place(*plot_.rule, 0, area).x();
    painter.setPen(QPen(frame.theme.muted, 1, Qt::DashLine));
    painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()));
    draw_text(painter, {x + 14, area.top() + 9}, plot_.rule_label, Qt::AlignLeft);
  }

  std::optional<Target> target_at(QPointF at, const Frame& frame) const override {
    const QRectF area = area_of(frame);
    if (points_.empty() || !area.adjusted(-8, -8, 8, 8).contains(at)) return std::nullopt;
    // Along a line, x alone chooses the point.
    const auto distance = [&](const PlotPoint* point) {
      const QPointF away = place(point->x, point->y, area) - at;
      return std::hypot(away.x(), away.y() * (is_scatter() ? 1 : 0.001));
    };
    const PlotPoint* nearest = std::ranges::min(points_, {}, distance);
    return is_scatter() && distance(nearest) > 14 ? std::nullopt : std::optional(nearest->target);
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    const PlotPoint* point = find(target);
    const double radius = is_scatter() ? 6 : 3;
    return point == nullptr
               ? QRectF()
               : QRectF(place(point->x, point->y, area_of(frame)) - QPointF(radius, radius),
                        QSizeF(radius, radius) * 2);
  }

  QString describe(const Target& target) const override {
    const PlotPoint& point = *find(target);
    const auto line = [](const QString& title, double value) {
      return "\n" + title + "  " + QString::number(value, 'g', 5);
    };
    return (point.label +
            (point.label.isEmpty() || is_scatter() ? line(plot_.x_title, point.x) : "") +
            line(plot_.y_title, point.y) +
            (std::isnan(point.shade) ? "" : line(plot_.shade_title, point.shade)))
        .trimmed();
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    if (points_.empty()) return std::nullopt;
    const PlotPoint* point = find(from);
    return points_[std::clamp<Index>(
                       point == nullptr ? 0 : *point->target.item + direction.x() + direction.y(),
                       0, std::ssize(points_) - 1)]
        ->target;
  }

  Json data() const override {
    return {{"kind", "plot"},
            {"x_title", plot_.x_title},
            {"y_title", plot_.y_title},
            {"series", array_of(plot_.series, series_data)},
            {"x", range_.x()},
            {"y", range_.y()},
            {"width", range_.width()},
            {"height", range_.height()},
            {"shade_title", plot_.shade_title},
            {"rule", or_null(plot_.rule)},
            {"rule_label", plot_.rule_label},
            {"log_x", plot_.log_x}};
  }

  void write_data(CsvWriter& csv) const override {
    if (plot_.write_data) return plot_.write_data(csv);
    for (const QString& title :
         {QString("series"), QString("label"), plot_.x_title, plot_.y_title, plot_.shade_title}) {
      if (!title.isEmpty()) csv.add(title.toStdString());
    }
    csv.end_row();
    for (const PlotSeries& series : plot_.series) {
      for (const PlotPoint& point : series.points) {
        for (const QString& text : {series.name, point.label}) csv.add(text.toStdString());
        for (const double value : {point.x, point.y}) csv.add(static_cast<float>(value));
        if (!plot_.shade_title.isEmpty()) csv.add(point.shade);
        csv.end_row();
      }
    }
  }

 private:
  bool is_scatter() const { return plot_.series.front().style == Style::Points; }

  const PlotPoint* find(const Target& target) const {
    const auto found = std::ranges::find_if(points_, [&](const PlotPoint* point) {
      const Target& own = point->target;
      return own.head    ? own.head == target.head
             : own.query ? own.query == target.query
                         : own.item == target.item;
    });
    return found == points_.end() ? nullptr : *found;
  }

  QRectF area_of(const Frame& frame) const {
    const double right = plot_.shade_title.isEmpty() ? 14 : ColorScale::kBarSpace;
    const double top = plot_.series.size() > 1 ? 24 : 10;
    return {58, top, std::max(frame.size.width() - 58 - right, 20.0),
            std::max(frame.size.height() - 38 - top, 20.0)};
  }

  // The one mapping, for the ticks and the data alike.
  QPointF place(double x, double y, const QRectF& area) const {
    return {area.left() + area.width() * (along_x(plot_, x) - range_.x()) / range_.width(),
            area.bottom() - area.height() * (y - range_.y()) / range_.height()};
  }

  void paint_axes(QPainter& painter, const QRectF& area, const Theme& theme) const {
    painter.setFont(text_font(10));
    const auto for_each_tick = [](double low, double extent, double step, auto draw) {
      for (Index i = std::llround(std::ceil(low / step - 1e-6));
           static_cast<double>(i) * step <= low + extent + step * 1e-6; ++i) {
        draw(static_cast<double>(i) * step, QString::number(static_cast<double>(i) * step, 'g', 6));
      }
    };
    for_each_tick(range_.y(), range_.height(),
                  nice_step(range_.height() / std::clamp(area.height() / 22, 2.0, 7.0)),
                  [&](double y, const QString& text) {
                    const double level = place(0, y, area).y();
                    painter.setPen(y == 0 ? theme.border : theme.raised);
                    painter.drawLine(QPointF(area.left(), level), QPointF(area.right(), level));
                    painter.setPen(theme.muted);
                    draw_text(painter, {area.left() - 6, level}, text, Qt::AlignRight);
                  });
    const double x_step =
        nice_step(std::max(range_.width() * 56 / area.width(), whole_x_ ? 1.0 : 0.0));
    for_each_tick(range_.x(), range_.width(), x_step, [&](double x, QString text) {
      if (plot_.log_x) {
        x = x > 0 ? std::pow(10, x) : 0;
        text = decimal(x, 0);
      }
      const double along = place(x, 0, area).x();
      painter.setPen(theme.raised);
      painter.drawLine(QPointF(along, is_scatter() ? area.top() : area.bottom()),
                       QPointF(along, area.bottom() + 3));
      painter.setPen(theme.muted);
      draw_text(painter, {along, area.bottom() + 12}, text, Qt::AlignHCenter);
    });
    painter.setFont(text_font(11));
    draw_text(painter, {area.center().x(), area.bottom() + 30}, plot_.x_title, Qt::AlignHCenter);
    draw_upright_text(painter, {8, area.center().y()}, plot_.y_title, Qt::AlignHCenter);
  }

  void paint_series(QPainter& painter, const PlotSeries& series, const QRectF& area,
                    const QColor& color, const ColorScale& scale, const Theme& theme) const {
    const auto count = static_cast<double>(series.points.size());
    std::optional<QPointF> previous;
    std::vector<QRectF> labels;
    QPolygonF band;
    for (std::size_t i = 0; i < series.band.size(); ++i) {
      band.prepend(place(series.points[i].x, series.band[i].first, area));
      band.append(place(series.points[i].x, series.band[i].second, area));
    }
    painter.setPen(Qt::NoPen);
    painter.setBrush(QColor(color.red(), color.green(), color.blue(), 50));
    if (!band.isEmpty()) painter.drawPolygon(band);
    const bool thin = count > 200 || series.faint || !band.isEmpty();
    for (const PlotPoint& point : series.points) {
      if (!is_drawn(point)) continue;
      const QPointF at = place(point.x, point.y, area);
      painter.setPen(QPen(color, thin ? 1 : 1.75, Qt::SolidLine, Qt::RoundCap));
      painter.setBrush(color);
      if (series.style == Style::Bars) {
        const double half = area.width() / count * 0.45;
        painter.fillRect(
            QRectF(at - QPointF(half, 0), QPointF(at.x() + half, place(0, 0, area).y())), color);
      } else if (series.style == Style::Line) {
        if (previous) painter.drawLine(*previous, at);
        if (count <= 40 && !thin) painter.drawEllipse(at, 1.5, 1.5);
        previous = at;
      } else {
        painter.setPen(QPen(theme.muted, 0.75));
        if (!std::isnan(point.shade)) painter.setBrush(QColor(scale.color(point.shade)));
        painter.drawEllipse(at, count > 400 ? 2.5 : 4, count > 400 ? 2.5 : 4);
      }
      if (!point.named) continue;
      // To the left of the point, unless another name is there.
      const double width = QFontMetricsF(painter.font()).horizontalAdvance(point.label);
      const QRectF room(std::max(at.x() - 8 - width, area.left()), at.y() - 5, width, 10);
      if (std::ranges::any_of(labels, [&](const QRectF& other) { return other.intersects(room); }))
        continue;
      labels.push_back(room);
      painter.setPen(theme.text);
      draw_text(painter, {room.left(), at.y()}, point.label, Qt::AlignLeft);
    }
  }

  Plot plot_;
  QRectF range_;
  std::vector<const PlotPoint*> points_;
  bool whole_x_ = true;
};

}  // namespace

FigurePtr stored_plot(Caption caption, const JsonReader& data) {
  Plot plot{.x_title = read_text(data, "x_title"),
            .y_title = read_text(data, "y_title"),
            .shade_title = read_text(data, "shade_title"),
            .rule = data.optional_number("rule"),
            .rule_label = read_text(data, "rule_label"),
            .log_x = data.flag("log_x", false)};
  for (const JsonReader& series : required_sections(data, "series"))
    plot.series.push_back(stored_series(series, plot.log_x));
  // An axis must be long enough to have ticks.
  const auto extent = [&](const char* key, double start) {
    return data.optional_number(key, 1e-30 + 1e-12 * std::abs(start), 1e30)
        .value_or(1 + std::abs(start));
  };
  const QPointF corner(data.optional_number("x").value_or(0),
                       data.optional_number("y").value_or(0));
  plot.range = QRectF(corner, QSizeF(extent("width", corner.x()), extent("height", corner.y())));
  return plot_figure(std::move(caption), std::move(plot));
}

FigurePtr plot_figure(Caption caption, Plot plot) {
  return std::make_shared<PlotFigure>(std::move(caption), std::move(plot));
}

}  // namespace residua::ui
