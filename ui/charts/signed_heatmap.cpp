#include "ui/charts/signed_heatmap.h"

#include <QPainter>

#include "ui/charts/color_scale.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr Index kLabelLength = 12;
constexpr double kAdvance = 6.65;
constexpr double kTitle = 20;

double label_space(const HeatmapAxis& axis) {
  Index longest = 1;
  for (const QString& label : axis.labels) longest = std::max<Index>(longest, label.size());
  return static_cast<double>(std::min(longest, kLabelLength)) * kAdvance + 8 + kTitle;
}

Json axis_data(const HeatmapAxis& axis) {
  return {{"title", axis.title}, {"labels", axis.labels}, {"group", axis.group}};
}

HeatmapAxis stored_axis(const JsonReader& data) {
  const QStringList labels = read_texts(data, "labels");
  if (labels.isEmpty()) throw data.invalid("labels", "a list of texts");
  return {read_text(data, "title"),
          {labels.begin(), labels.end()},
          data.integer_in("group", 1, 1 << 20)};
}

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
    return ColorRange{map_.quantity, limit_};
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
    if (map_.prints_values) all["prints_values"] = true;
    if (!map_.counts.empty())
      all["counts"] = packed(std::vector<float>(map_.counts.begin(), map_.counts.end()));
    return all;
  }

  QSizeF natural_size() const override {
    const auto side = [&](Index cells) {
      return std::clamp(static_cast<double>(cells) * (map_.prints_values ? 36 : 22), 240.0, 576.0);
    };
    return {(map_.texts.empty() ? side(n_cols_) : static_cast<double>(n_cols_) * 52) +
                label_space(map_.rows) + ColorScale::kBarSpace,
            side(n_rows_) + label_space(map_.cols) + 8};
  }

  QString omission(const Frame& frame) const override {
    return map_.texts.empty() || text_room(layout(frame)).characters > 0
               ? QString()
               : "The tokens in its cells have no room. Make it wider, or taller to set them "
                 "upright.";
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const CellLayout at = layout(frame);
    const Theme& theme = frame.theme;
    const float limit = theme.colors.limit_or(limit_);
    draw_cells(painter, at.plot, at.cols.count, at.rows.count,
               [&](QSize size) { return image_of(at, size, theme); });
    at.paint_border(painter, theme);
    for (Index cell = 0; cell < std::ssize(map_.counts); ++cell) {
      const QRectF area = at.cell(cell / n_cols_, cell % n_cols_);
      if (area.isEmpty() || area.height() < 9) continue;
      painter.setPen(ink_on(signed_color(theme, map_.values[cell] / limit)));
      painter.setFont(text_font(map_.counts[cell] == 0 ? 13 : 10, true));
      draw_text(painter, area.center(),
                map_.counts[cell] == 0 ? "×" : QString::number(map_.counts[cell]),
                Qt::AlignHCenter);
    }
    paint_texts(painter, at, theme);
    if (map_.prints_values) paint_values(painter, at, theme);
    paint_axes(painter, at, theme);
    const QRectF bar = at.bar(std::clamp(at.plot.height(), 100.0, 240.0));
    const QString quantity = map_.quantity + (limit * 1.0001F < largest_ ? " (clipped)" : "");
    if (map_.unit_range) return ColorScale(theme, limit).paint_bar(painter, bar, quantity);
    paint_signed_bar(painter, theme, bar, limit, quantity);
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    const CellLayout at = layout(frame);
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
                ? "Head " + qt(target.head->name()) +
                      (target.item ? "  at  " + map_.cols.labels[cell % n_cols_] : "")
                : map_.rows.labels[cell / n_cols_] + "  →  " + map_.cols.labels[cell % n_cols_]) +
           "\n" + (map_.texts.empty() ? "" : map_.texts[cell] + "\n") + map_.quantity + "  " +
           QString::number(map_.values[cell], 'g', 5) +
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
    for (const QString& title :
         {QString("row"), QString("column"), map_.rows.title, map_.cols.title, map_.quantity})
      csv.add(title.toStdString());
    if (!map_.errors.empty()) csv.add("standard_error");
    if (!map_.texts.empty()) csv.add("likeliest_token");
    map_.counts.empty() ? csv.end_row() : csv.row("in_corpus");
    for (Index cell = 0; cell < std::ssize(map_.values); ++cell) {
      if (std::isnan(map_.values[cell])) continue;
      for (const Index index : {cell / n_cols_, cell % n_cols_}) csv.add(index);
      for (const QString& label :
           {map_.rows.labels[cell / n_cols_], map_.cols.labels[cell % n_cols_]})
        csv.add(label.toStdString());
      csv.add(map_.values[cell]);
      if (!map_.errors.empty()) csv.add(map_.errors[cell]);
      if (!map_.texts.empty()) csv.add(map_.texts[cell].toStdString());
      map_.counts.empty() ? csv.end_row() : csv.row(map_.counts[cell]);
    }
  }

 private:
  CellLayout layout(const Frame& frame) const {
    const QRectF room = QRectF({}, frame.size).adjusted(left_, 8, -ColorScale::kBarSpace, -below_);
    const QSizeF size(
        std::max(std::min(room.width(),
                          map_.stretches ? static_cast<double>(n_cols_) * 90 : room.height() * 1.8),
                 8.0),
        std::max(map_.texts.empty() ? std::min(room.height(), room.width()) : room.height(), 8.0));
    return {
        QRectF((room.center() - QPointF(size.width(), size.height()) / 2).toPoint(), size.toSize()),
        frame.zoom, n_rows_, n_cols_};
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

  struct TextRoom {
    Index characters = 0;
    bool upright = false;
  };

  static TextRoom text_room(const CellLayout& at) {
    const auto characters = [](double length, double breadth) {
      const auto count = static_cast<Index>((length - 2) / 6.05);
      return count >= 3 && breadth >= 10 ? count : 0;
    };
    const Index level = characters(at.pitch().width(), at.pitch().height());
    const Index upright = characters(at.pitch().height(), at.pitch().width());
    return level < 6 && upright > level ? TextRoom{upright, true} : TextRoom{level};
  }

  void paint_texts(QPainter& painter, const CellLayout& at, const Theme& theme) const {
    const TextRoom room = text_room(at);
    if (map_.texts.empty() || room.characters == 0) return;
    const Shades colors = palette(theme);
    painter.setFont(token_font(10));
    for (Index cell = 0; cell < std::ssize(map_.texts); ++cell) {
      const QRectF area = at.cell(cell / n_cols_, cell % n_cols_);
      if (area.isEmpty() || std::isnan(map_.values[cell])) continue;
      painter.setPen(ink_on(colors[shade_of(map_.values[cell], theme)]));
      (room.upright ? draw_upright_text : draw_text)(
          painter, area.center(), shortened(map_.texts[cell], room.characters), Qt::AlignHCenter);
    }
  }

  // Cells that round to zero stay blank and slight ones are grey, so that the others stand out.
  void paint_values(QPainter& painter, const CellLayout& at, const Theme& theme) const {
    const int decimals = largest_ >= 100 ? 0 : largest_ >= 10 ? 1 : largest_ >= 0.1F ? 2 : 3;
    if (at.pitch().width() < (decimals > 2 ? 32 : 27) || at.pitch().height() < 11) return;
    const bool has_error_room = !map_.errors.empty() && at.pitch().height() >= 24;
    const Shades colors = palette(theme);
    for (Index cell = 0; cell < std::ssize(map_.values); ++cell) {
      const QRectF area = at.cell(cell / n_cols_, cell % n_cols_);
      const QString value = decimal(map_.values[cell], decimals);
      if (area.isEmpty() || value.toDouble() == 0) continue;
      const bool shows_error = has_error_room && !std::isnan(map_.errors[cell]);
      const bool is_slight = std::abs(map_.values[cell]) < largest_ / 20;
      painter.setPen(is_slight ? theme.muted : ink_on(colors[shade_of(map_.values[cell], theme)]));
      painter.setFont(text_font(9));
      draw_text(painter, area.center() - QPointF(0, shows_error ? 5 : 0), value, Qt::AlignHCenter);
      if (!shows_error) continue;
      painter.setFont(text_font(8));
      draw_text(painter, area.center() + QPointF(0, 5), "±" + decimal(map_.errors[cell], decimals),
                Qt::AlignHCenter);
    }
  }

  void paint_axes(QPainter& painter, const CellLayout& at, const Theme& theme) const {
    const auto for_each_label = [](const HeatmapAxis& axis, CellRange range, double pitch,
                                   auto draw) {
      const auto group = static_cast<double>(axis.group);
      const auto every =
          pitch >= 10.5 ? 1
                        : static_cast<Index>(group * nice_step(std::max(14 / pitch / group, 1.0)));
      for (Index i = ceil_div(range.first, every) * every; range.contains(i); i += every)
        draw(i, shortened(axis.labels[i], kLabelLength));
    };
    painter.setFont(token_font(11));
    painter.setPen(theme.text);
    for_each_label(map_.rows, at.rows, at.pitch().height(), [&](Index row, const QString& label) {
      draw_text(painter, {at.plot.left() - 6, at.cell(row, at.cols.first).center().y()}, label,
                Qt::AlignRight);
    });
    const bool level = label_space(map_.cols) - kTitle - 4 < at.pitch().width();
    for_each_label(map_.cols, at.cols, at.pitch().width(), [&](Index col, const QString& label) {
      const double x = at.cell(at.rows.first, col).center().x();
      level ? draw_text(painter, {x, at.plot.bottom() + 11}, label, Qt::AlignHCenter)
            : draw_upright_text(painter, {x, at.plot.bottom() + 6}, label, Qt::AlignRight);
    });
    painter.setFont(text_font(11));
    painter.setPen(theme.muted);
    draw_upright_text(painter, {at.plot.left() - left_ + kTitle / 2, at.plot.center().y()},
                      map_.rows.title, Qt::AlignHCenter);
    draw_text(painter, {at.plot.center().x(), at.plot.bottom() + below_ - kTitle / 2},
              map_.cols.title, Qt::AlignHCenter);
  }

  SignedHeatmap map_;
  Index n_rows_;
  Index n_cols_;
  double left_ = label_space(map_.rows);
  double below_ = label_space(map_.cols);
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
  map.quantity = read_text(data, "quantity");
  map.coverage = data.optional_number("coverage", 0, 1).value_or(1);
  for (const float count : read_values(data, "counts", data.has("counts") ? cells : 0))
    map.counts.push_back(count >= 0 && count < 1e15F ? static_cast<Index>(count) : 0);
  const QStringList texts = read_texts(data, "texts");
  if (texts.size() == cells) map.texts.assign(texts.begin(), texts.end());
  map.errors = read_values(data, "errors", data.has("errors") ? cells : 0);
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

HeatmapAxis numbered_axis(const QString& title, Index count) {
  HeatmapAxis axis{title};
  for (Index i = 0; i < count; ++i) axis.labels.push_back(QString::number(i));
  return axis;
}

}  // namespace residua::ui
