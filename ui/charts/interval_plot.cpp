#include "ui/charts/interval_plot.h"

#include <QPainter>

#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr double kLegendRow = 17;
constexpr double kNoteRow = 14;
constexpr int kLongestName = 48;

class IntervalFigure final : public Figure {
 public:
  IntervalFigure(Caption caption, IntervalPlot plot)
      : Figure(std::move(caption)), plot_(std::move(plot)), at_tick_(plot_.ticks.size()) {
    double low = plot_.rule.value_or(INFINITY);
    double high = plot_.rule.value_or(-INFINITY);
    for (const IntervalSeries& series : plot_.series) {
      for (const IntervalPoint& point : series.points) {
        if (!std::isfinite(point.estimate.value)) continue;
        marks_.push_back({&series, &point, at_tick_[point.tick]++});
        low = std::fmin(low, std::fmin(point.estimate.low, point.estimate.value));
        high = std::fmax(high, std::fmax(point.estimate.high, point.estimate.value));
      }
    }
    if (plot_.shares || marks_.empty()) return;
    step_ = nice_step(std::max(high - low, 1e-3) / 5);
    low_ = std::floor(low / step_) * step_;
    high_ = std::max(std::ceil(high / step_) * step_, low_ + step_);
  }

  QSizeF natural_size() const override {
    return {std::clamp(14.0 * static_cast<double>(marks_.size()), 540.0, 1100.0), 320};
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const QRectF area = area_of(frame);
    paint_axes(painter, area, frame.theme);
    paint_chance(painter, area, frame.theme);
    painter.setRenderHint(QPainter::Antialiasing);
    const Mark* previous = nullptr;
    for (const Mark& mark : marks_) {
      const QColor color = color_of(*mark.series, frame.theme);
      const Estimate& e = mark.point->estimate;
      const QPointF at = place(mark, e.value, area);
      painter.setPen(QPen(color, 1.5, mark.series->dashed ? Qt::DashLine : Qt::SolidLine));
      if (plot_.joined && previous != nullptr && previous->series == mark.series)
        painter.drawLine(place(*previous, previous->point->estimate.value, area), at);
      previous = &mark;
      if (!std::isfinite(e.low)) continue;
      painter.setPen(QPen(mix(color, frame.theme.surface, plot_.joined ? 0.35 : 0), 1.25));
      painter.drawLine(place(mark, e.low, area), place(mark, e.high, area));
      for (const double end : {e.low, e.high})
        painter.drawLine(place(mark, end, area) - QPointF(3, 0),
                         place(mark, end, area) + QPointF(3, 0));
    }
    for (const Mark& mark : marks_)
      paint_dot(painter, place(mark, mark.point->estimate.value, area), *mark.series, frame.theme);
    if (plot_.shows_values) paint_values(painter, area, frame.theme);

    painter.setFont(text_font(11));
    for (const auto& [series, at] : legend_of(frame)) {
      paint_dot(painter, at, *series, frame.theme);
      painter.setPen(frame.theme.text);
      draw_text(painter, at + QPointF(9, 0), shortened(series->name, kLongestName), Qt::AlignLeft);
    }
    painter.setFont(text_font(10));
    painter.setPen(frame.theme.muted);
    draw_text(
        painter, {0, frame.size.height() - 6},
        QFontMetricsF(painter.font()).elidedText(plot_.note, Qt::ElideRight, frame.size.width()),
        Qt::AlignLeft);
  }

  std::optional<Target> target_at(QPointF at, const Frame& frame) const override {
    const QRectF area = area_of(frame);
    if (marks_.empty() || !area.adjusted(-8, -8, 8, 8).contains(at)) return std::nullopt;
    const auto nearest = std::ranges::min_element(marks_, {}, [&](const Mark& mark) {
      const QPointF away = place(mark, mark.point->estimate.value, area) - at;
      return std::hypot(away.x(), away.y() / 10);
    });
    return Target{.item = nearest - marks_.begin()};
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    if (!target.item || *target.item >= std::ssize(marks_)) return {};
    const Mark& mark = marks_[*target.item];
    return {place(mark, mark.point->estimate.value, area_of(frame)) - QPointF(6, 6),
            QSizeF(12, 12)};
  }

  QString describe(const Target& target) const override {
    const Mark& mark = marks_.at(*target.item);
    const Estimate& e = mark.point->estimate;
    const auto number = [&](double value) { return value_text(value, 1); };
    const QString& tick = plot_.ticks[mark.point->tick].label;
    return (mark.series->name == tick ? tick : mark.series->name + ", " + tick) + "\n" +
           number(e.value) +
           (std::isfinite(e.low) ? ", from " + number(e.low) + " to " + number(e.high) : "") +
           (std::isfinite(mark.point->n) ? "\nn = " + decimal(mark.point->n, 0) : "");
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    if (marks_.empty()) return std::nullopt;
    return Target{.item =
                      std::clamp<Index>(from.item ? *from.item + direction.x() + direction.y() : 0,
                                        0, std::ssize(marks_) - 1)};
  }

  Json data() const override {
    const auto tick_data = [](const IntervalTick& tick) {
      return Json{{"x", tick.x}, {"label", tick.label}};
    };
    const auto point_data = [](const IntervalPoint& point) {
      return Json{{"tick", point.tick},
                  {"value", point.estimate.value},
                  {"low", point.estimate.low},
                  {"high", point.estimate.high},
                  {"n", point.n}};
    };
    const auto series_data = [&](const IntervalSeries& series) {
      return Json{{"name", series.name},
                  {"points", array_of(series.points, point_data)},
                  {"color", series.color},
                  {"dashed", series.dashed}};
    };
    const auto chance_data = [](const ChanceLine& line) {
      return Json{{"y", line.y}, {"tick", or_null(line.tick)}, {"label", line.label}};
    };
    return {{"kind", "intervals"},
            {"chance", array_of(plot_.chance, chance_data)},
            {"x_title", plot_.x_title},
            {"y_title", plot_.y_title},
            {"ticks", array_of(plot_.ticks, tick_data)},
            {"series", array_of(plot_.series, series_data)},
            {"joined", plot_.joined},
            {"shares", plot_.shares},
            {"rule", or_null(plot_.rule)},
            {"rule_label", plot_.rule_label},
            {"note", plot_.note},
            {"shows_values", plot_.shows_values}};
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("series", plot_.x_title.isEmpty() ? "x" : plot_.x_title.toStdString(), "value", "low",
            "high", "n");
    for (const Mark& mark : marks_) {
      csv.add(mark.series->name.toStdString());
      csv.add(plot_.ticks[mark.point->tick].label.toStdString());
      const Estimate& e = mark.point->estimate;
      for (const double value : {e.value, e.low, e.high, mark.point->n})
        csv.add(static_cast<float>(value));
      csv.end_row();
    }
  }

 private:
  struct Mark {
    const IntervalSeries* series;
    const IntervalPoint* point;
    Index slot;  // among those at its tick
  };

  using Legend = std::vector<std::pair<const IntervalSeries*, QPointF>>;

  // Series that their ticks name are left out.
  Legend legend_of(const Frame& frame) const {
    Legend legend;
    QPointF at(62, 8);
    for (const IntervalSeries& series : plot_.series) {
      if (std::ranges::all_of(series.points, [&](const IntervalPoint& point) {
            return series.name == plot_.ticks[point.tick].label;
          }))
        continue;
      const double width =
          QFontMetricsF(text_font(11)).horizontalAdvance(shortened(series.name, kLongestName)) + 28;
      if (!legend.empty() && at.x() + width > frame.size.width()) at = {62, at.y() + kLegendRow};
      legend.emplace_back(&series, at);
      at.rx() += width;
    }
    return legend;
  }

  QRectF area_of(const Frame& frame) const {
    const Legend legend = legend_of(frame);
    const double top = legend.empty() ? 10 : legend.back().second.y() + kLegendRow;
    const double width = std::max(frame.size.width() - 72, 20.0);
    const bool has_second_line = std::ranges::any_of(
        plot_.ticks, [&](const IntervalTick& tick) { return lines_of(tick, width).size() > 1; });
    const double below = (plot_.x_title.isEmpty() && !has_second_line ? 24 : 40) +
                         (plot_.note.isEmpty() ? 0 : kNoteRow);
    return {58, top, width, std::max(frame.size.height() - top - below, 20.0)};
  }

  // A label that is too long takes a second line where the axis has no title.
  QStringList lines_of(const IntervalTick& tick, double axis_width) const {
    const QFontMetricsF metrics(text_font(11));
    const double room = std::max(axis_width / static_cast<double>(plot_.ticks.size()) - 6, 44.0);
    QStringList lines{tick.label};
    if (plot_.x_title.isEmpty() && tick.label.contains(' ') &&
        metrics.horizontalAdvance(tick.label) > room)
      lines = {tick.label.section(' ', 0, -2), tick.label.section(' ', -1)};
    for (QString& line : lines) line = metrics.elidedText(line, Qt::ElideRight, room);
    return lines;
  }

  double x_of(Index tick, const QRectF& area) const {
    const double room = area.width() / static_cast<double>(plot_.ticks.size());
    const double span = plot_.ticks.back().x - plot_.ticks.front().x;
    return area.left() + room / 2 +
           (span > 0 ? (plot_.ticks[tick].x - plot_.ticks.front().x) / span * (area.width() - room)
                     : 0);
  }

  double y_of(double value, const QRectF& area) const {
    return area.bottom() - area.height() * (value - low_) / (high_ - low_);
  }

  QPointF place(const Mark& mark, double value, const QRectF& area) const {
    const auto count = static_cast<double>(at_tick_[mark.point->tick]);
    const double apart =
        std::min(plot_.joined ? 7.0 : 18.0,
                 0.7 * area.width() / static_cast<double>(plot_.ticks.size()) / count);
    return {
        x_of(mark.point->tick, area) + apart * (static_cast<double>(mark.slot) - (count - 1) / 2),
        y_of(value, area)};
  }

  static QColor color_of(const IntervalSeries& series, const Theme& theme) {
    return series.color == kNeutralColor ? theme.muted : Theme::series(series.color);
  }

  QString value_text(double value, int decimals) const {
    // 23 of 40 is a hair under 57.5% as a double, and must round up as other halves do.
    return plot_.shares ? decimal(100 * value + 1e-9, decimals) + "%" : decimal(value, 3);
  }

  // The first point at a tick is labelled on its left, and the last on its right.
  void paint_values(QPainter& painter, const QRectF& area, const Theme& theme) const {
    const double room = area.width() / static_cast<double>(plot_.ticks.size());
    if (room < 76) return;
    painter.setFont(text_font(10));
    for (const Mark& mark : marks_) {
      const bool is_last = mark.slot + 1 == at_tick_[mark.point->tick];
      if (mark.slot > 0 && !is_last) continue;
      const double value = mark.point->estimate.value;
      painter.setPen(mark.series->color == kNeutralColor ? theme.muted : theme.text);
      draw_text(painter, place(mark, value, area) + QPointF(is_last ? 7 : -7, 0),
                value_text(value, room < 100 ? 0 : 1), is_last ? Qt::AlignLeft : Qt::AlignRight);
    }
  }

  static void paint_dot(QPainter& painter, QPointF at, const IntervalSeries& series,
                        const Theme& theme) {
    const QColor color = color_of(series, theme);
    painter.setPen(QPen(color, 1.5));
    painter.setBrush(series.dashed ? theme.surface : color);
    // Past the palette's end, the shape tells series apart.
    if (series.color / Theme::kSeriesCount % 2 == 0) return painter.drawEllipse(at, 3.25, 3.25);
    painter.drawRect(QRectF(at - QPointF(3, 3), QSizeF(6, 6)));
  }

  // The middle of the longest stretch with no tick.
  double widest_gap(const QRectF& area) const {
    double from = area.left();
    double widest = 0;
    double middle = 0;
    for (Index tick = 0; tick <= std::ssize(plot_.ticks); ++tick) {
      const double to = tick < std::ssize(plot_.ticks) ? x_of(tick, area) : area.right();
      if (to - from >= widest) std::tie(widest, middle) = std::pair(to - from, (from + to) / 2);
      from = to;
    }
    return middle;
  }

  void paint_chance(QPainter& painter, const QRectF& area, const Theme& theme) const {
    painter.setFont(text_font(10));
    painter.setPen(QPen(theme.muted, 1, Qt::DashLine));
    for (const ChanceLine& line : plot_.chance) {
      const double y = y_of(line.y, area);
      const double half =
          area.width() * (line.tick ? 0.45 / static_cast<double>(plot_.ticks.size()) : 0.5);
      const double middle = line.tick ? x_of(*line.tick, area) : area.center().x();
      painter.drawLine(QPointF(middle - half, y), QPointF(middle + half, y));
      draw_text(painter, {line.tick ? middle + half : widest_gap(area), y + 8},
                shortened(line.label, 40), line.tick ? Qt::AlignRight : Qt::AlignHCenter);
    }
  }

  void paint_axes(QPainter& painter, const QRectF& area, const Theme& theme) const {
    painter.setFont(text_font(10));
    for (int i = 0; low_ + i * step_ <= high_ + step_ / 100; ++i) {
      const double value = low_ + i * step_;
      const double y = y_of(value, area);
      painter.setPen(i == 0 ? theme.border : theme.raised);
      painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y));
      painter.setPen(theme.muted);
      draw_text(painter, {area.left() - 6, y},
                plot_.shares ? decimal(100 * value, 0) + "%" : QString::number(value, 'g', 5),
                Qt::AlignRight);
    }
    if (plot_.rule) {
      const double y = y_of(*plot_.rule, area);
      painter.setPen(QPen(theme.muted, 1, Qt::DashLine));
      painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y));
      draw_text(painter, {area.right(), y - 8}, plot_.rule_label, Qt::AlignRight);
    }
    painter.setFont(text_font(11));
    const QFontMetricsF metrics(painter.font());
    double free_from = 0;
    for (Index tick = 0; tick < std::ssize(plot_.ticks); ++tick) {
      const QStringList lines = lines_of(plot_.ticks[tick], area.width());
      const double half = metrics.horizontalAdvance(lines[0]) / 2;
      if (x_of(tick, area) - half < free_from) continue;
      free_from = x_of(tick, area) + half + 4;
      painter.setPen(theme.text);
      for (int i = 0; i < lines.size(); ++i)
        draw_text(painter, {x_of(tick, area), area.bottom() + 13 * (i + 1)}, lines[i],
                  Qt::AlignHCenter);
    }
    painter.setPen(theme.muted);
    draw_text(painter, {area.center().x(), area.bottom() + 31}, plot_.x_title, Qt::AlignHCenter);
    draw_upright_text(painter, {8, area.center().y()}, plot_.y_title, Qt::AlignHCenter);
  }

  IntervalPlot plot_;
  std::vector<Index> at_tick_;
  std::vector<Mark> marks_;
  double low_ = 0;
  double high_ = 1;
  double step_ = 0.2;
};

}  // namespace

FigurePtr stored_intervals(Caption caption, const JsonReader& data) {
  constexpr double kFar = 1e9;
  IntervalPlot plot{.x_title = read_text(data, "x_title"),
                    .y_title = read_text(data, "y_title"),
                    .joined = data.flag("joined", false),
                    .shares = data.flag("shares", false),
                    .rule = data.optional_number("rule", -kFar, kFar),
                    .rule_label = read_text(data, "rule_label"),
                    .note = read_text(data, "note"),
                    .shows_values = data.flag("shows_values", false)};
  for (const JsonReader& tick : required_sections(data, "ticks"))
    plot.ticks.push_back({tick.optional_number("x").value_or(0), read_text(tick, "label")});
  for (const JsonReader& line : data.sections("chance")) {
    plot.chance.push_back({line.optional_number("y", 0, 1).value_or(0),
                           line.optional_integer("tick", 0, std::ssize(plot.ticks) - 1),
                           read_text(line, "label")});
  }
  for (const JsonReader& series : data.sections("series")) {
    plot.series.push_back({read_text(series, "name"),
                           {},
                           series.integer_in("color", kNeutralColor, 1 << 20),
                           series.flag("dashed", false)});
    for (const JsonReader& point : series.sections("points")) {
      const auto number = [&](const char* key) { return read_number(point, key, -kFar, kFar); };
      plot.series.back().points.push_back({point.integer_in("tick", 0, std::ssize(plot.ticks) - 1),
                                           {number("value"), number("low"), number("high")},
                                           number("n")});
    }
  }
  return interval_plot(std::move(caption), std::move(plot));
}

FigurePtr interval_plot(Caption caption, IntervalPlot plot) {
  return std::make_shared<IntervalFigure>(std::move(caption), std::move(plot));
}

QString short_count(double count) {
  const int power = std::clamp(static_cast<int>(std::log10(count * 1.0005) / 3), 0, 3);
  return QString::number(count / std::pow(1e3, power), 'g', count < 1e12 ? 3 : 6) +
         QString(" kMB").mid(power, 1).trimmed();
}

}  // namespace residua::ui
