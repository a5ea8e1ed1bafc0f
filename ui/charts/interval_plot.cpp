#include "ui/charts/interval_plot.h"

#include <QPainter>

#include "ui/charts/label_placer.h"
#include "ui/charts/legend.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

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

  double preferred_height(const Frame& frame) const override {
    const QMarginsF around = frame.margins.value_or(*margins(frame));
    return std::min(0.58 * frame.inside(around).width(), 260.0) + around.top() + around.bottom();
  }

  std::optional<QMarginsF> margins(const Frame& frame) const override {
    const ValueAxes axes = axes_in(frame);
    const double note =
        static_cast<double>(note_lines(frame).size()) * line_height(frame.theme.tick_font());
    return QMarginsF(axes.left_margin(), legend_in(frame).size().height() + 6, 4,
                     axes.bottom_margin(most_label_lines(frame)) + (note > 0 ? note + 3 : 0));
  }

  AxisTitles axis_titles() const override { return {plot_.x_title, plot_.y_title}; }

  void paint(QPainter& painter, const Frame& frame) const override {
    const QRectF area = area_of(frame);
    LabelPlacer placer(area.adjusted(0, -4, 0, 0), frame.theme);
    paint_axes(painter, area, frame);
    painter.setRenderHint(QPainter::Antialiasing);
    const Mark* previous = nullptr;
    for (const Mark& mark : marks_) {
      const QColor color = color_of(*mark.series, frame.theme);
      const Estimate& e = mark.point->estimate;
      const QPointF at = place(mark, e.value, area);
      painter.setPen(QPen(color, 1.5, mark.series->dashed ? Qt::DashLine : Qt::SolidLine));
      if (plot_.joined && previous != nullptr && previous->series == mark.series) {
        const QLineF line(place(*previous, previous->point->estimate.value, area), at);
        painter.drawLine(line);
        placer.keep_clear_of(line);
      }
      placer.keep_clear_of(QRectF(at - QPointF(3, 3), QSizeF(6, 6)));
      previous = &mark;
      if (!std::isfinite(e.low)) continue;
      painter.setPen(QPen(mix(color, frame.theme.surface, plot_.joined ? 0.35 : 0), 1.25));
      const QLineF bar(place(mark, e.low, area), place(mark, e.high, area));
      painter.drawLine(bar);
      placer.keep_clear_of(bar);
      for (const double end : {e.low, e.high})
        painter.drawLine(place(mark, end, area) - QPointF(3, 0),
                         place(mark, end, area) + QPointF(3, 0));
    }
    for (const Mark& mark : marks_)
      draw_marker(painter, place(mark, mark.point->estimate.value, area), marker_of(*mark.series),
                  color_of(*mark.series, frame.theme), frame.theme);
    paint_rules(painter, placer, area, frame.theme);
    if (plot_.shows_values) paint_values(painter, placer, area);
    const Legend legend = legend_in(frame);
    legend.paint(painter, {std::min(area.left(), frame.size.width() - legend.size().width()),
                           area.top() - margins(frame)->top()});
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

  // Series that their ticks name are left out.
  Legend legend_in(const Frame& frame) const {
    std::vector<LegendEntry> entries;
    for (const IntervalSeries& series : plot_.series) {
      const auto is_named = [&](const IntervalPoint& point) {
        return series.name == plot_.ticks[point.tick].label;
      };
      if (!std::ranges::all_of(series.points, is_named))
        entries.push_back({series.name, color_of(series, frame.theme), marker_of(series)});
    }
    return {std::move(entries), frame.theme, frame.size.width() - 20};
  }

  ValueAxes axes_in(const Frame& frame) const {
    ValueAxes axes(frame, plot_.x_title, plot_.y_title);
    axes.y_ticks = ticks_between(low_, high_, step_);
    for (Tick& tick : axes.y_ticks)
      tick.text = plot_.shares ? decimal(100 * tick.value, 0) + "%" : tick.text;
    return axes;
  }

  QRectF area_of(const Frame& frame) const { return frame.inside(*margins(frame)); }

  QStringList note_lines(const Frame& frame) const {
    return wrapped(frame.theme.tick_font(), plot_.note, frame.size.width(), 6);
  }

  // A name is broken at its spaces. One long word may take some of its neighbours' room.
  QStringList wrapped_lines(const IntervalTick& tick, const Frame& frame) const {
    const QFont font = frame.theme.tick_font();
    const double room = (frame.size.width() - 52) / static_cast<double>(plot_.ticks.size()) - 4;
    const double word = std::min(widest(font, tick.label.split(' ')), 2 * room);
    return wrapped(font, tick.label, std::max({room, word, 30.0}), 3);
  }

  Index most_label_lines(const Frame& frame) const {
    Index most = 1;
    for (const IntervalTick& tick : plot_.ticks)
      most = std::max<Index>(most, wrapped_lines(tick, frame).size());
    return most;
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

  void paint_values(QPainter& painter, LabelPlacer& placer, const QRectF& area) const {
    const double room = area.width() / static_cast<double>(plot_.ticks.size());
    if (room < 56) return;
    for (const Mark& mark : marks_) {
      const double value = mark.point->estimate.value;
      placer.draw(painter, {place(mark, value, area) - QPointF(4, 4), QSizeF(8, 8)},
                  value_text(value, room < 100 ? 0 : 1));
    }
  }

  // Past the palette's end, the shape tells series apart.
  static LegendEntry::Mark marker_of(const IntervalSeries& series) {
    using enum LegendEntry::Mark;
    if (series.color / Theme::kSeriesCount % 2 == 0) return series.dashed ? Ring : Dot;
    return series.dashed ? OpenSquare : Square;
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

  void paint_rules(QPainter& painter, LabelPlacer& placer, const QRectF& area,
                   const Theme& theme) const {
    std::vector<ChanceLine> lines = plot_.chance;
    if (plot_.rule) lines.push_back({*plot_.rule, {}, plot_.rule_label});
    std::vector<QRectF> anchors;
    painter.setPen(QPen(theme.muted, 0.8, Qt::DashLine));
    for (const ChanceLine& line : lines) {
      const double y = y_of(line.y, area);
      const double half =
          area.width() * (line.tick ? 0.45 / static_cast<double>(plot_.ticks.size()) : 0.5);
      const double middle = line.tick ? x_of(*line.tick, area) : area.center().x();
      const QLineF drawn(middle - half, y, middle + half, y);
      painter.drawLine(drawn);
      placer.keep_clear_of(drawn);
      anchors.emplace_back(line.tick ? middle + half * 0.7 : widest_gap(area), y - 1, 2, 2);
    }
    for (std::size_t i = 0; i < lines.size(); ++i) placer.draw(painter, anchors[i], lines[i].label);
  }

  void paint_axes(QPainter& painter, const QRectF& area, const Frame& frame) const {
    ValueAxes axes = axes_in(frame);
    const Index lines = most_label_lines(frame);
    const auto level_of = [&](double value) { return y_of(value, area); };
    axes.paint_grid(painter, area, level_of);
    axes.paint(painter, area, level_of, lines);
    for (Index tick = 0; tick < std::ssize(plot_.ticks); ++tick)
      axes.paint_x_tick(painter, {x_of(tick, area), area.bottom()},
                        wrapped_lines(plot_.ticks[tick], frame));
    painter.setFont(frame.theme.tick_font());
    painter.setPen(frame.theme.muted);
    double y = area.bottom() + axes.bottom_margin(lines) + 3;
    for (const QString& line : note_lines(frame)) {
      draw_text(painter, {0, y + 0.46 * line_height(painter.font())}, line, Qt::AlignLeft);
      y += line_height(painter.font());
    }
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

}  // namespace residua::ui
