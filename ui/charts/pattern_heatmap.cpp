#include "ui/charts/pattern_heatmap.h"

#include <QPainter>

#include "engine/core/strings.h"
#include "ui/charts/stored_figures.h"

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
  PatternHeatmap(Caption caption, LabelledPattern shown)
      : Figure(std::move(caption)), shown_(std::move(shown)), pattern_(shown_.pattern) {
    Index longest = 4;
    for (const QString& label : shown_.labels) longest = std::max<Index>(longest, label.size());
    label_space_ = static_cast<double>(std::min(longest, kLabelLength)) * kLabelAdvance + 8;
  }

  QSizeF natural_size() const override {
    const double side =
        std::clamp(static_cast<double>(pattern_.side) * 20, 280.0, 640.0) + kTitle + label_space_;
    return {side + ColorScale::kBarSpace, side + 8};
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const Layout at = layout(frame);
    const ColorScale scale(frame.theme, frame.theme.colors.limit_or(shown_.range.limit),
                           shown_.curve);
    draw_pattern(painter, at.plot, pattern_, at.rows, at.cols, scale, frame.theme.surface);
    at.paint_border(painter, frame.theme);
    paint_axes(painter, at, frame.theme);
    scale.paint_bar(painter, at.bar(std::min(at.plot.height(), 240.0)), shown_.range.quantity);
  }

  std::optional<ColorRange> color_range() const override { return shown_.range; }

  // Each query's row, as far as the diagonal.
  Json data() const override {
    std::vector<float> values;
    Json tokens = Json::array();
    for (Index query = 0; query < pattern_.side; ++query) {
      tokens.push_back(escape_invalid_utf8(shown_.token_text(query)));
      for (Index key = 0; key <= query; ++key) values.push_back(pattern_.at(query, key));
    }
    return {{"kind", "pattern"},
            {"labels", shown_.labels},
            {"tokens", tokens},
            {"values", packed(values)},
            {"quantity", shown_.range.quantity},
            {"largest", shown_.range.limit},
            {"square_root", shown_.curve == ColorScale::Curve::SquareRoot}};
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    const Layout at = layout(frame);
    const QPointF inside = point - at.plot.topLeft();
    const Index query = at.row_at(point.y());
    const Index key = at.col_at(point.x());
    if (at.rows.contains(query) && inside.x() < 0 && inside.x() > -at.query_space)
      return Target{.query = query};
    if (at.cols.contains(key) && point.y() > at.plot.bottom() &&
        point.y() < at.plot.bottom() + at.key_space)
      return Target{.key = key};
    if (!at.rows.contains(query) || !at.cols.contains(key) || key > query) return std::nullopt;
    return Target{.query = query, .key = key};
  }

  // A query alone is its row, and a key alone its column.
  QRectF outline(const Target& target, const Frame& frame) const override {
    const Layout at = layout(frame);
    if ((!target.query && !target.key) || (target.query && !at.rows.contains(*target.query)) ||
        (target.key && !at.cols.contains(*target.key))) {
      return {};
    }
    QRectF area = at.plot;
    if (target.query)
      area = {area.left(), at.y_of(*target.query), area.width(), at.pitch().height()};
    if (target.key) area = {at.x_of(*target.key), area.top(), at.pitch().width(), area.height()};
    return area;
  }

  QString describe(const Target& target) const override {
    if (!target.key) return "Query  " + named(*target.query);
    if (!target.query) return "Key  " + named(*target.key);
    return named(*target.query) + "  →  " + named(*target.key) + "\n" + shown_.range.quantity +
           "  " + QString::number(pattern_.at(*target.query, *target.key), 'g', 4);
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
      const std::string token = shown_.token_text(query);
      for (Index key = 0; key <= query; ++key)
        csv.row(query, key, token, shown_.token_text(key), pattern_.at(query, key));
    }
  }

 private:
  // Rows are queries, and columns keys.
  struct Layout : CellLayout {
    double key_space = 0;  // below the plot, for the keys' labels
    double query_space = 0;
  };

  QString named(Index position) const { return named_token(shown_.labels[position], position); }

  Layout layout(const Frame& frame) const {
    const double query_space = std::min(label_space_, std::max(frame.size.width() * 0.18, 42.0));
    const double margin = kTitle + query_space;
    // In a small frame, the pattern matters more than the ends of long labels.
    const double key_space =
        std::min(query_space, std::max({frame.size.height() * 0.17, 42.0,
                                        frame.size.height() - frame.size.width() + query_space +
                                            ColorScale::kBarSpace - 8}));
    const QRectF room(margin, 8, std::max(frame.size.width() - margin - ColorScale::kBarSpace, 8.0),
                      std::max(frame.size.height() - kTitle - key_space - 8, 8.0));
    const QSizeF size(std::min(room.width(), room.height() * kMaxAspect),
                      std::min(room.height(), room.width()));
    const QPointF corner = room.center() - QPointF(size.width(), size.height()) / 2;
    return {{QRectF(corner.toPoint(), size.toSize()), frame.zoom, pattern_.side, pattern_.side},
            key_space,
            query_space};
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
      draw(position, (room > 1 ? shortened(shown_.labels[position], room) : QString()) + number);
    }
  }

  void paint_axes(QPainter& painter, const Layout& at, const Theme& theme) const {
    painter.setFont(token_font(kLabelSize));
    painter.setPen(theme.text);
    for_each_label(
        at.rows, at.pitch().height(), at.query_space, [&](Index query, const QString& label) {
          draw_text(painter, {at.plot.left() - 6, at.y_of(query) + at.pitch().height() / 2}, label,
                    Qt::AlignRight);
        });
    for_each_label(at.cols, at.pitch().width(), at.key_space, [&](Index key, const QString& label) {
      draw_upright_text(painter, {at.x_of(key) + at.pitch().width() / 2, at.plot.bottom() + 6},
                        label, Qt::AlignRight);
    });
    painter.setFont(text_font(11));
    painter.setPen(theme.muted);
    const double away = at.query_space + kTitle / 2;
    draw_upright_text(painter, {at.plot.left() - away, at.plot.center().y()}, "Query (looks from)",
                      Qt::AlignHCenter);
    draw_text(painter, {at.plot.center().x(), at.plot.bottom() + at.key_space + kTitle / 2},
              "Key (looked at)", Qt::AlignHCenter);
  }

  LabelledPattern shown_;
  const PatternCells& pattern_;
  double label_space_ = 0;
};

}  // namespace

FigurePtr pattern_chart(Caption caption, LabelledPattern shown) {
  return std::make_shared<PatternHeatmap>(std::move(caption), std::move(shown));
}

FigurePtr stored_pattern(Caption caption, const JsonReader& data) {
  const QStringList labels = read_texts(data, "labels");
  const QStringList tokens = read_texts(data, "tokens");
  const Index side = labels.size();
  if (side == 0 || tokens.size() != side) throw data.invalid("tokens", "a text for each label");
  const std::vector<float> values = read_values(data, "values", side * (side + 1) / 2);
  const auto square = std::make_shared<std::vector<float>>(side * side);
  for (Index query = 0; query < side; ++query)
    std::copy_n(&values[query * (query + 1) / 2], query + 1, square->begin() + query * side);
  const ColorRange range{read_text(data, "quantity"),
                         static_cast<float>(data.optional_number("largest", 0).value_or(1))};
  const ColorScale::Curve curve = read_curve(data);
  const auto token_text = [tokens](Index position) { return tokens[position].toStdString(); };
  const PatternCells cells{square, side};
  return pattern_chart(std::move(caption),
                       {cells, {labels.begin(), labels.end()}, token_text, range, curve});
}

}  // namespace residua::ui
