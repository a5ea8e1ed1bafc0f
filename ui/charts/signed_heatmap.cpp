#include "ui/charts/signed_heatmap.h"

#include <QPainter>

#include "ui/charts/color_bar.h"
#include "ui/charts/color_scale.h"
#include "ui/charts/label_placer.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

Json axis_data(const HeatmapAxis& axis) {
  return {{"title", axis.title},
          {"labels", axis.labels},
          {"group", axis.group},
          {"marked", axis.marked}};
}

HeatmapAxis stored_axis(const JsonReader& data) {
  const QStringList labels = read_texts(data, "labels");
  if (labels.isEmpty()) throw data.invalid("labels", "a list of texts");
  return {
      read_wording(data, "title"),
      {labels.begin(), labels.end()},
      data.integer_in("group", 1, 1 << 20),
      data.has("marked") ? data.integers("marked", 0, labels.size() - 1) : std::vector<Index>()};
}

std::string label_in_csv(const HeatmapAxis& axis, Index i) {
  const std::optional<HeadId> head = head_of_label(axis.labels[i]);
  return axis.group > 1 && head ? head->name() : axis.labels[i].toStdString();
}

constexpr double kLevelTextRoom = 28;
constexpr double kLeastTextRoom = 20;

class HeatmapFigure final : public Figure {
 public:
  HeatmapFigure(Caption caption, SignedHeatmap map)
      : Figure(std::move(caption)),
        map_(std::move(map)),
        n_rows_(std::ssize(map_.rows.labels)),
        n_cols_(std::ssize(map_.cols.labels)) {
    std::vector<float> sizes;
    for (const float value : map_.values) {
      if (std::isfinite(value)) sizes.push_back(std::abs(value));
    }
    if (sizes.empty()) return;
    const auto edge =
        sizes.begin() + static_cast<Index>(map_.coverage * static_cast<double>(sizes.size() - 1));
    std::ranges::nth_element(sizes, edge);
    largest_ = std::ranges::max(sizes);
    // Among few cells, there is nothing to swamp.
    if (!map_.unit_range)
      limit_ = sizes.size() > 500 && *edge > 0 ? *edge : largest_ > 0 ? largest_ : 1;
  }

  std::optional<ColorRange> color_range() const override {
    return ColorRange{map_.quantity, limit_, !map_.unit_range};
  }

  Json data() const override {
    Json all{{"kind", "heatmap"},
             {"rows", axis_data(map_.rows)},
             {"columns", axis_data(map_.cols)},
             {"values", packed(map_.values)},
             {"quantity", map_.quantity},
             {"coverage", map_.coverage},
             {"texts", map_.texts},
             {"unit_range", map_.unit_range},
             {"stretches", map_.stretches}};
    if (!map_.errors.empty()) all["errors"] = packed(map_.errors);
    if (!map_.named.empty()) all["named"] = map_.named;
    if (!map_.estimated.empty()) all["estimated"] = map_.estimated;
    if (map_.prints_values) all["prints_values"] = true;
    if (!map_.counts.empty())
      all["counts"] = packed(std::vector<float>(map_.counts.begin(), map_.counts.end()));
    return all;
  }

  QSizeF natural_size() const override {
    const auto side = [&](Index cells) {
      return std::clamp(static_cast<double>(cells) * (map_.prints_values ? 36 : 22), 240.0, 576.0);
    };
    return {(map_.texts.empty() ? side(n_cols_) : static_cast<double>(n_cols_) * 52) + 120,
            side(n_rows_) + 70};
  }

  double preferred_height(const Frame& frame) const override {
    if (map_.texts.empty()) return layout(frame).height();
    // Tokens that have no room across their cells stand upright in taller ones.
    const bool is_narrow = layout(frame).pitch().width() < kLevelTextRoom;
    const double row =
        is_narrow ? std::clamp(460.0 / static_cast<double>(n_rows_), kLeastTextRoom, 34.0) : 15;
    return layout(frame, row).height();
  }

  std::optional<QMarginsF> margins(const Frame& frame) const override {
    return layout(frame).margins();
  }
  AxisTitles axis_titles() const override {
    return {map_.cols.title, map_.rows.title, map_.quantity};
  }

  QString omission(const Frame& frame) const override {
    if (map_.prints_values && n_cols_ <= 13 && n_rows_ <= 13 &&
        value_size(layout(frame), frame.theme) == 0)
      return "The values in its cells have no room. Make it larger to show them.";
    return map_.texts.empty() || text_room(layout(frame)).length > 0
               ? QString()
               : "The tokens in its cells have no room. Make it wider, or taller to set them "
                 "upright.";
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const MatrixLayout at = layout(frame);
    const Theme& theme = frame.theme;
    draw_cells(painter, at.plot, at.cols.count, at.rows.count,
               [&](QSize size) { return image_of(at, size, theme); });
    at.paint_axes(painter);
    paint_estimates(painter, at, theme);
    paint_counts(painter, at, theme);
    paint_texts(painter, at, theme);
    if (map_.prints_values) paint_values(painter, at, frame);
    paint_marks(painter, at, frame);
    bar_in(frame).paint(painter, frame, at.plot);
  }

  // In a map of layers by heads, a head is a cell.
  QRectF locate(const QString& part, const Frame& frame) const override {
    const std::optional<HeadId> head = head_of_label(part);
    if (head && map_.rows.title == "Layer" && map_.cols.title == "Head")
      return layout(frame).cell(head->layer, head->head);
    return layout(frame).locate(part);
  }

  QString part_of(const Target& target) const override {
    const auto cell = cell_of(target);
    return cell ? QString("%1,%2").arg(*cell / n_cols_).arg(*cell % n_cols_) : QString();
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    const MatrixLayout at = layout(frame);
    const Index row = at.row_at(point.y());
    const Index col = at.col_at(point.x());
    return at.rows.contains(row) && at.cols.contains(col) ? target_of(row, col) : std::nullopt;
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    const auto cell = cell_of(target);
    return cell ? layout(frame).cell(*cell / n_cols_, *cell % n_cols_) : QRectF();
  }

  QString describe(const Target& target) const override {
    const Index cell = *cell_of(target);
    return (target.mlp ? QString("MLP %1").arg(*target.mlp) +
                             (target.item ? "  at  " + map_.cols.labels[cell % n_cols_] : "")
            : target.head && !target.partner
                ? qt(target.head->label()) +
                      (target.item ? "  at  " + map_.cols.labels[cell % n_cols_] : "")
                : map_.rows.labels[cell / n_cols_] + "  →  " + map_.cols.labels[cell % n_cols_]) +
           "\n" + (map_.texts.empty() ? "" : map_.texts[cell] + "\n") + map_.quantity + "  " +
           significant(map_.values[cell], 5) + (is_estimate(cell) ? " (estimate)" : "") +
           (map_.errors.empty() ? "" : error_text(map_.errors[cell])) +
           (map_.counts.empty() ? "" : QString("\nIn the corpus  %1").arg(map_.counts[cell]));
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    const auto cell = cell_of(from);
    if (cell)
      return target_of(std::clamp<Index>(*cell / n_cols_ + direction.y(), 0, n_rows_ - 1),
                       std::clamp<Index>(*cell % n_cols_ + direction.x(), 0, n_cols_ - 1));
    const Index first =
        std::ranges::find_if(map_.values, [](float value) { return !std::isnan(value); }) -
        map_.values.begin();
    return first < std::ssize(map_.values) ? target_of(first / n_cols_, first % n_cols_)
                                           : std::nullopt;
  }

  QRectF zoom_area(const Frame& frame) const override { return layout(frame).plot; }
  double max_zoom() const override {
    return std::max(static_cast<double>(std::max(n_rows_, n_cols_)) / 4, 1.0);
  }

  void write_data(CsvWriter& csv) const override {
    for (const Wording& title :
         {Wording("row"), Wording("column"), map_.rows.title, map_.cols.title, map_.quantity})
      csv.add(title.csv());
    if (!map_.errors.empty()) csv.add("standard_error");
    if (!map_.estimated.empty()) csv.add("is_estimate");
    if (!map_.texts.empty()) csv.add("likeliest_token");
    map_.counts.empty() ? csv.end_row() : csv.row("in_corpus");
    for (Index cell = 0; cell < std::ssize(map_.values); ++cell) {
      if (std::isnan(map_.values[cell])) continue;
      for (const Index index : {cell / n_cols_, cell % n_cols_}) csv.add(index);
      csv.add(label_in_csv(map_.rows, cell / n_cols_));
      csv.add(label_in_csv(map_.cols, cell % n_cols_));
      csv.add(map_.values[cell]);
      if (!map_.errors.empty()) csv.add(map_.errors[cell]);
      if (!map_.estimated.empty()) csv.add(Index{is_estimate(cell) ? 1 : 0});
      if (!map_.texts.empty()) csv.add(map_.texts[cell].toStdString());
      map_.counts.empty() ? csv.end_row() : csv.row(map_.counts[cell]);
    }
  }

 private:
  ColorBar bar_in(const Frame& frame) const {
    const float limit = frame.theme.colors.limit_or(limit_);
    return {.title = map_.quantity + (limit * 1.0001F < largest_ ? " (clipped)" : ""),
            .limit = limit,
            .signed_strength = map_.unit_range ? 0.0 : 1.0};
  }

  // With a `row_height`, that is the one to prefer.
  MatrixLayout layout(const Frame& frame, double row_height = 0) const {
    const bool is_short = n_rows_ <= 64 && map_.rows.title != "Layer";
    return {map_.rows,
            map_.cols,
            frame,
            {.right_margin = bar_in(frame).room(frame),
             .least_height = std::max(row_height, is_short ? 8.0 : 0.0),
             .most_height = row_height > 0 ? row_height : 34,
             .most_width = 90,
             .stretches = map_.stretches}};
  }

  std::optional<Target> target_of(Index row, Index col) const {
    if (std::isnan(map_.values[row * n_cols_ + col])) return std::nullopt;
    return map_.target_of ? map_.target_of(row, col) : Target{.item = row * n_cols_ + col};
  }

  std::optional<Index> cell_of(const Target& target) const {
    const std::optional<Index> cell = map_.cell_of ? map_.cell_of(target) : target.item;
    return cell && *cell < std::ssize(map_.values) ? cell : std::nullopt;
  }

  // Where cells are smaller than pixels, a pixel shows the one that is furthest from zero.
  QImage image_of(const CellLayout& at, QSize size, const Theme& theme) const {
    std::vector<float> pixels(static_cast<std::size_t>(size.width()) * size.height(), NAN);
    for (Index row = 0; row < at.rows.count; ++row) {
      for (Index col = 0; col < at.cols.count; ++col) {
        const float value = map_.values[(at.rows.first + row) * n_cols_ + at.cols.first + col];
        float& pixel = pixels[row * size.height() / at.rows.count * size.width() +
                              col * size.width() / at.cols.count];
        if (std::isnan(pixel) || std::abs(value) > std::abs(pixel)) pixel = value;
      }
    }
    const Shades colors = palette(theme);
    QImage image(size, QImage::Format_RGB32);
    std::ranges::transform(pixels, reinterpret_cast<QRgb*>(image.bits()),
                           [&, blank = theme.surface.rgb()](float value) {
                             return std::isnan(value) ? blank : colors[shade_of(value, theme)];
                           });
    return image;
  }

  using Shades = std::array<QRgb, 255>;

  Shades palette(const Theme& theme) const {
    const ColorScale scale(theme, 254);
    Shades colors{};
    for (int i = 0; i < 255; ++i)
      colors[i] = map_.unit_range ? scale.color(static_cast<float>(i))
                                  : signed_color(theme, (i - 127) / 127.0).rgb();
    return colors;
  }

  int shade_of(float value, const Theme& theme) const {
    const float share = value / theme.colors.limit_or(limit_);
    return static_cast<int>(127.5F +
                            127 * std::clamp(map_.unit_range ? 2 * share - 1 : share, -1.0F, 1.0F));
  }

  QColor ink_of_cell(Index cell, const Shades& colors, const Theme& theme) const {
    return ink_on(colors[shade_of(map_.values[cell], theme)]);
  }

  bool is_estimate(Index cell) const { return std::ranges::binary_search(map_.estimated, cell); }

  // An estimate's cell has its top right corner turned down.
  void paint_estimates(QPainter& painter, const CellLayout& at, const Theme& theme) const {
    const double side = std::min({at.pitch().width() / 3, at.pitch().height() / 3, 7.0});
    const Shades colors = palette(theme);
    QPainterPath light;
    QPainterPath dark;
    for (const Index cell : map_.estimated) {
      const QRectF area = at.cell(cell / n_cols_, cell % n_cols_);
      if (area.isEmpty() || std::isnan(map_.values[cell])) continue;
      const QPointF corner = area.topRight();
      (ink_of_cell(cell, colors, theme).lightness() > 127 ? light : dark)
          .addPolygon(
              QPolygonF({corner, corner - QPointF(side, 0), corner + QPointF(0, side), corner}));
    }
    if (!light.isEmpty()) painter.fillPath(light, with_opacity(Qt::white, 0.55));
    if (!dark.isEmpty()) painter.fillPath(dark, with_opacity(Qt::black, 0.35));
  }

  void paint_counts(QPainter& painter, const CellLayout& at, const Theme& theme) const {
    if (map_.counts.empty() || at.pitch().height() < 9) return;
    const Shades colors = palette(theme);
    for (Index cell = 0; cell < std::ssize(map_.counts); ++cell) {
      const QRectF area = at.cell(cell / n_cols_, cell % n_cols_);
      const Index count = map_.counts[cell];
      const QString text = count == 0 ? "×" : short_count(static_cast<double>(count));
      painter.setFont(theme.font(area.width() < 30 ? Typeface::kSmallestSize : 10, true));
      if (text_width(painter.font(), text) > area.width() || std::isnan(map_.values[cell]))
        continue;
      painter.setPen(ink_of_cell(cell, colors, theme));
      draw_text(painter, area.center(), text, Qt::AlignHCenter);
    }
  }

  struct TextRoom {
    double length = 0;
    int size = 0;
    bool upright = false;
  };

  static TextRoom text_room(const CellLayout& at) {
    const QSizeF cell = at.pitch();
    const bool upright = cell.width() < kLevelTextRoom && cell.height() > cell.width();
    const auto [length, breadth] =
        upright ? std::pair(cell.height(), cell.width()) : std::pair(cell.width(), cell.height());
    if (length < kLeastTextRoom - 0.1 || breadth < Typeface::kSmallestSize + 0.5) return {};
    return {length - 1.5, length < 48 || breadth < 12 ? Typeface::kSmallestSize : 10, upright};
  }

  void paint_texts(QPainter& painter, const CellLayout& at, const Theme& theme) const {
    const TextRoom room = text_room(at);
    if (map_.texts.empty() || room.length == 0) return;
    const Shades colors = palette(theme);
    const QFont font = theme.font(room.size);
    painter.setFont(font);
    for (Index cell = 0; cell < std::ssize(map_.texts); ++cell) {
      const QRectF area = at.cell(cell / n_cols_, cell % n_cols_);
      if (area.isEmpty() || std::isnan(map_.values[cell])) continue;
      painter.setPen(ink_of_cell(cell, colors, theme));
      (room.upright ? draw_upright_text : draw_text)(
          painter, area.center(), elided(font, map_.texts[cell], room.length), Qt::AlignHCenter);
    }
  }

  int value_decimals() const {
    return largest_ >= 100 ? 0 : largest_ >= 10 ? 1 : largest_ >= 0.1F ? 2 : 3;
  }

  // Of the type of the values in the cells; zero if they have no room.
  int value_size(const CellLayout& at, const Theme& theme) const {
    const QString longest = decimal(map_.unit_range ? largest_ : -largest_, value_decimals());
    for (int size = 10; size >= Typeface::kSmallestSize; --size) {
      const double width =
          text_width(theme.font(size), longest) + (size > Typeface::kSmallestSize ? 4 : -0.5);
      if (width <= at.pitch().width() && size + 1 <= at.pitch().height()) return size;
    }
    return 0;
  }

  // Slight values are grey on screen and left out in print, so that the others stand out.
  void paint_values(QPainter& painter, const CellLayout& at, const Frame& frame) const {
    const Theme& theme = frame.theme;
    const int decimals = value_decimals();
    const int size = value_size(at, theme);
    if (size == 0) return;
    const bool has_error_room = !map_.errors.empty() && at.pitch().height() >= size + 11;
    const Shades colors = palette(theme);
    for (Index cell = 0; cell < std::ssize(map_.values); ++cell) {
      const QRectF area = at.cell(cell / n_cols_, cell % n_cols_);
      const QString value = decimal(map_.values[cell], decimals);
      const bool is_slight = std::abs(map_.values[cell]) < largest_ / 20;
      if (area.isEmpty() || std::isnan(map_.values[cell]) || value == decimal(0, decimals) ||
          (is_slight && frame.exported))
        continue;
      const QString error = has_error_room ? "±" + decimal(map_.errors[cell], decimals) : "";
      const bool shows_error =
          has_error_room && !std::isnan(map_.errors[cell]) &&
          text_width(theme.font(Typeface::kSmallestSize), error) <= area.width() + 0.5;
      painter.setPen(is_slight ? theme.muted : ink_of_cell(cell, colors, theme));
      painter.setFont(theme.font(size));
      draw_text(painter, area.center() - QPointF(0, shows_error ? 4.5 : 0), value,
                Qt::AlignHCenter);
      if (!shows_error) continue;
      painter.setFont(theme.font(Typeface::kSmallestSize));
      draw_text(painter, area.center() + QPointF(0, size / 2.0 + 0.5), error, Qt::AlignHCenter);
    }
  }

  // The part of a row or a column that has values, as far as it is in view.
  QRectF filled_part(const CellLayout& at, Index line, bool is_row) const {
    QRectF all;
    const CellRange along = is_row ? at.cols : at.rows;
    for (Index i = along.first; along.contains(i); ++i) {
      const auto [row, col] = is_row ? std::pair(line, i) : std::pair(i, line);
      if (!std::isnan(map_.values[row * n_cols_ + col])) all |= at.cell(row, col);
    }
    return all;
  }

  // Names go in the blank part of the matrix, where there is one.
  void paint_marks(QPainter& painter, const MatrixLayout& at, const Frame& frame) const {
    if (map_.rows.marked.empty() && map_.cols.marked.empty() && map_.named.empty()) return;
    const Theme& theme = frame.theme;
    LabelPlacer placer(at.plot, theme);
    // The parts that the user has labelled need room round them for those labels.
    for (const auto& label : frame.annotation.labels) {
      const QRectF part = locate(label.first, frame);
      if (!part.isEmpty()) placer.avoid_point(part.adjusted(-12, -12, 12, 12), 200);
    }
    for (Index row = at.rows.first; at.rows.contains(row); ++row)
      placer.avoid(filled_part(at, row, true), 100 * at.pitch().height());
    std::vector<std::pair<QRectF, QString>> names;
    painter.setRenderHint(QPainter::Antialiasing);
    for (const bool is_row : {true, false}) {
      const HeatmapAxis& axis = is_row ? map_.rows : map_.cols;
      for (const Index line : axis.marked) {
        const QRectF part = filled_part(at, line, is_row);
        draw_outline(painter, part, theme.text, 0.6, theme);
        if (part.isEmpty() || (is_row ? at.names_every_row() : at.names_every_column())) continue;
        const QPointF end =
            is_row ? part.topLeft() : part.bottomLeft() - QPointF(0, at.pitch().height());
        names.emplace_back(QRectF(end, at.pitch()), axis.labels[line]);
      }
    }
    placer.draw(painter, std::exchange(names, {}), LabelPlacer::Need::Required);
    for (const Index cell : map_.named) {
      const QRectF area = at.cell(cell / n_cols_, cell % n_cols_);
      if (area.isEmpty() || (at.names_every_row() && at.names_every_column())) continue;
      names.emplace_back(area.adjusted(-1, -1, 1, 1), map_.rows.labels[cell / n_cols_] + " → " +
                                                          map_.cols.labels[cell % n_cols_]);
      draw_outline(painter, names.back().first, theme.text, 0.8, theme);
    }
    placer.draw(painter, names);
  }

  SignedHeatmap map_;
  Index n_rows_;
  Index n_cols_;

  float limit_ = 1;
  float largest_ = 0;
};

}  // namespace

FigurePtr signed_heatmap(Caption caption, SignedHeatmap map) {
  return std::make_shared<HeatmapFigure>(std::move(caption), std::move(map));
}

FigurePtr stored_heatmap(Caption caption, const JsonReader& data) {
  SignedHeatmap map;
  map.rows = stored_axis(data.section_or_empty("rows"));
  map.cols = stored_axis(data.section_or_empty("columns"));
  const Index cells = std::ssize(map.rows.labels) * std::ssize(map.cols.labels);
  map.values = read_values(data, "values", cells);
  map.quantity = read_wording(data, "quantity");
  map.coverage = data.optional_number("coverage", 0, 1).value_or(1);
  for (const float count : read_values(data, "counts", data.has("counts") ? cells : 0))
    map.counts.push_back(count >= 0 && count < 1e15F ? static_cast<Index>(count) : 0);
  const QStringList texts = read_texts(data, "texts");
  if (texts.size() == cells) map.texts.assign(texts.begin(), texts.end());
  map.errors = read_values(data, "errors", data.has("errors") ? cells : 0);
  if (data.has("named")) map.named = data.integers("named", 0, cells - 1);
  if (data.has("estimated")) map.estimated = data.integers("estimated", 0, cells - 1);
  std::ranges::sort(map.estimated);
  map.prints_values = data.flag("prints_values", false);
  map.unit_range = data.flag("unit_range", false);
  map.stretches = data.flag("stretches", false);
  return signed_heatmap(std::move(caption), std::move(map));
}

void link_to_heads(SignedHeatmap& map, Index n_heads, bool opens_mlps) {
  const Index cols = std::ssize(map.cols.labels);
  map.target_of = [=](Index row, Index col) {
    return col < n_heads ? Target{HeadId{row, col}}
           : opens_mlps  ? Target{.mlp = row}
                         : Target{.item = row * cols + col};
  };
  map.cell_of = [=](const Target& target) -> std::optional<Index> {
    if (target.mlp && opens_mlps && cols > n_heads) return *target.mlp * cols + n_heads;
    return target.item || !target.head ? target.item
                                       : target.head->layer * cols + target.head->head;
  };
}

HeatmapAxis numbered_axis(const Wording& title, Index count) {
  HeatmapAxis axis{title};
  for (Index i = 0; i < count; ++i) axis.labels.push_back(QString::number(i));
  return axis;
}

}  // namespace residua::ui
