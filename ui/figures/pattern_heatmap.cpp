#include "ui/figures/pattern_heatmap.h"

#include <QPainter>

#include "ui/figures/command_line.h"
#include "ui/figures/painting.h"

namespace residua::ui {
namespace {

constexpr Index kLabelLength = 13;
constexpr int kLabelSize = 11;
constexpr double kLabelAdvance = 6.65;
constexpr double kLabelPitch = 10.5;  // the least at which every token can be labelled
constexpr double kTitle = 24;
constexpr double kMaxAspect = 2;

class PatternHeatmap final : public Figure {
 public:
  PatternHeatmap(Caption caption, PatternsPtr patterns, Index index, ColorScale::Curve curve)
      : Figure(std::move(caption)),
        patterns_(std::move(patterns)),
        run_(*patterns_->run),
        pattern_(patterns_->heads[index]),
        curve_(curve) {
    Index longest = 4;
    for (const QString& label : run_.labels) longest = std::max<Index>(longest, label.size());
    label_space_ = static_cast<double>(std::min(longest, kLabelLength)) * kLabelAdvance + 8;
  }

  QSizeF natural_size() const override {
    const double side =
        std::clamp(static_cast<double>(pattern_.side) * 20, 280.0, 640.0) + kTitle + label_space_;
    return {side + ColorScale::kBarSpace, side + 8};
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const Layout at = layout(frame);
    const Weighting weighting = patterns_->options.weighting;
    const ColorScale scale(frame.theme, weighting == Weighting::Raw ? 1 : pattern_.largest, curve_);
    draw_pattern(painter, at.plot, pattern_, at.queries, at.keys, scale, frame.theme.surface);
    painter.setPen(frame.theme.border);
    painter.setBrush(Qt::NoBrush);
    // Outside the cells: in a long prompt, the first token's column is as thin as this line.
    painter.drawRect(at.plot.adjusted(-1.5, -1.5, 1, 1));
    paint_axes(painter, at, frame.theme);
    const double height = std::min(at.plot.height(), 240.0);
    scale.paint_bar(
        painter,
        {at.plot.right() + 12, at.plot.center().y() - height / 2, ColorScale::kBarWidth, height},
        quantity_of(weighting));
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    const Layout at = layout(frame);
    const QPointF inside = point - at.plot.topLeft();
    const Index query =
        at.queries.first + static_cast<Index>(std::floor(inside.y() / at.cell().height()));
    const Index key =
        at.keys.first + static_cast<Index>(std::floor(inside.x() / at.cell().width()));
    if (at.queries.contains(query) && inside.x() < 0 && inside.x() > -label_space_)
      return Target{.query = query};
    if (at.keys.contains(key) && point.y() > at.plot.bottom() &&
        point.y() < at.plot.bottom() + at.key_space)
      return Target{.key = key};
    if (!at.queries.contains(query) || !at.keys.contains(key) || key > query) return std::nullopt;
    return Target{.query = query, .key = key};
  }

  // A query alone is its row, and a key alone its column.
  QRectF outline(const Target& target, const Frame& frame) const override {
    const Layout at = layout(frame);
    if ((!target.query && !target.key) || (target.query && !at.queries.contains(*target.query)) ||
        (target.key && !at.keys.contains(*target.key))) {
      return {};
    }
    QRectF area = at.plot;
    if (target.query)
      area = {area.left(), at.y_of(*target.query), area.width(), at.cell().height()};
    if (target.key) area = {at.x_of(*target.key), area.top(), at.cell().width(), area.height()};
    return area;
  }

  QString describe(const Target& target) const override {
    if (!target.key) return "Query  " + run_.named(*target.query);
    if (!target.query) return "Key  " + run_.named(*target.key);
    return run_.named(*target.query) + "  →  " + run_.named(*target.key) + "\n" +
           quantity_of(patterns_->options.weighting) + "  " +
           QString::number(pattern_.at(*target.query, *target.key), 'g', 4);
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    const Index last = pattern_.side - 1;
    const Index query = std::clamp<Index>(from.query.value_or(last) + direction.y(), 0, last);
    return Target{.query = query,
                  .key = std::clamp<Index>(from.key.value_or(0) + direction.x(), 0, query)};
  }

  QRectF zoom_area(const Frame& frame) const override { return layout(frame).plot; }
  double max_zoom() const override { return std::max(static_cast<double>(pattern_.side) / 4, 1.0); }

  void write_data(CsvWriter& csv) const override {
    csv.row("query", "key", "query_token", "key_token", "attention");
    for (Index query = 0; query < pattern_.side; ++query) {
      const std::string token = run_.token_text(query);
      for (Index key = 0; key <= query; ++key)
        csv.row(query, key, token, run_.token_text(key), pattern_.at(query, key));
    }
  }

 private:
  struct Layout {
    QRectF plot;
    CellRange queries;
    CellRange keys;
    double key_space = 0;  // below the plot, for the keys' labels

    QSizeF cell() const {
      return {plot.width() / static_cast<double>(keys.count),
              plot.height() / static_cast<double>(queries.count)};
    }
    double x_of(Index key) const {
      return plot.left() + static_cast<double>(key - keys.first) * cell().width();
    }
    double y_of(Index query) const {
      return plot.top() + static_cast<double>(query - queries.first) * cell().height();
    }
  };

  Layout layout(const Frame& frame) const {
    const double margin = kTitle + label_space_;
    // In a low frame, the pattern matters more than the ends of long labels.
    const double key_space =
        std::min(label_space_, std::max({frame.size.height() * 0.17, 42.0,
                                         frame.size.height() - frame.size.width() + label_space_ +
                                             ColorScale::kBarSpace - 8}));
    const QRectF room(margin, 8, std::max(frame.size.width() - margin - ColorScale::kBarSpace, 8.0),
                      std::max(frame.size.height() - kTitle - key_space - 8, 8.0));
    const QSizeF size(std::min(room.width(), room.height() * kMaxAspect),
                      std::min(room.height(), room.width()));
    const QPointF corner = room.center() - QPointF(size.width(), size.height()) / 2;
    return {QRectF(corner.toPoint(), size.toSize()),
            CellRange::in_view(frame.zoom.y(), frame.zoom.height(), pattern_.side),
            CellRange::in_view(frame.zoom.x(), frame.zoom.width(), pattern_.side), key_space};
  }

  // Where not every token fits, the labelled ones show their positions.
  template <class Draw>
  void for_each_label(CellRange range, double pitch, double space, Draw draw) const {
    const auto every = pitch >= kLabelPitch ? 1 : static_cast<Index>(nice_step(18 / pitch));
    const auto length = static_cast<Index>(space / kLabelAdvance) - 1;
    for (Index position = ceil_div(range.first, every) * every; range.contains(position);
         position += every) {
      const QString number = every > 1 ? QString(" %1").arg(position) : QString();
      const Index room = length - number.size();
      draw(position, (room > 1 ? shortened(run_.labels[position], room) : QString()) + number);
    }
  }

  void paint_axes(QPainter& painter, const Layout& at, const Theme& theme) const {
    painter.setFont(token_font(kLabelSize));
    painter.setPen(theme.text);
    for_each_label(
        at.queries, at.cell().height(), label_space_, [&](Index query, const QString& label) {
          draw_text(painter, {at.plot.left() - 6, at.y_of(query) + at.cell().height() / 2}, label,
                    Qt::AlignRight);
        });
    for_each_label(at.keys, at.cell().width(), at.key_space, [&](Index key, const QString& label) {
      draw_upright_text(painter, {at.x_of(key) + at.cell().width() / 2, at.plot.bottom() + 6},
                        label, Qt::AlignRight);
    });
    painter.setFont(text_font(11));
    painter.setPen(theme.muted);
    const double away = label_space_ + kTitle / 2;
    draw_upright_text(painter, {at.plot.left() - away, at.plot.center().y()}, "Query (looks from)",
                      Qt::AlignHCenter);
    draw_text(painter, {at.plot.center().x(), at.plot.bottom() + at.key_space + kTitle / 2},
              "Key (looked at)", Qt::AlignHCenter);
  }

  PatternsPtr patterns_;
  const LabelledRun& run_;
  const HeadPattern& pattern_;
  ColorScale::Curve curve_;
  double label_space_ = 0;
};

}  // namespace

FigurePtr pattern_heatmap(const PatternsPtr& patterns, Index index, ColorScale::Curve curve) {
  const std::string head = patterns->heads[index].head.name();
  CommandLine line = CommandLine("attention", *patterns->run)
                         .option("--head", head)
                         .patterns(patterns->options, curve);
  if (patterns->through) line.option("--through", patterns->through->name());
  Caption caption{
      quantity_of(patterns->options.weighting) +
          qt(patterns->through ? " of virtual head " + patterns->through->name() + " → " + head
                               : " of head " + head),
      "attention-" + qt(head), line.text(), patterns->provenance};
  return std::make_shared<PatternHeatmap>(std::move(caption), patterns, index, curve);
}

}  // namespace residua::ui
