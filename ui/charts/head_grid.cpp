#include "ui/charts/head_grid.h"

#include <QPainter>

#include "ui/charts/stored_values.h"

namespace residua::ui {
namespace {

constexpr double kGutter = 22;  // for the layer numbers before each bank
constexpr double kTitle = 16;
constexpr double kMaxAspect = 1.75;

}  // namespace

// Column c holds head c % n_heads of bank c / n_heads.
struct HeadGrid::Layout {
  Index n_heads = 0;
  Index bank_layers = 0;
  CellRange rows;
  CellRange cols;
  QPointF origin;
  QSizeF pitch;

  double x_of(Index col) const {
    const Index gutters = col / n_heads - cols.first / n_heads;
    return origin.x() + static_cast<double>(col - cols.first) * pitch.width() +
           static_cast<double>(gutters) * kGutter;
  }
  double y_of(Index row) const {
    return origin.y() + static_cast<double>(row - rows.first) * pitch.height();
  }

  QRectF area() const {
    return {origin, QPointF(x_of(cols.first + cols.count - 1) + pitch.width(),
                            y_of(rows.first + rows.count))};
  }

  QRectF cell(HeadId id) const {
    const Index row = id.layer % bank_layers;
    const Index col = id.layer / bank_layers * n_heads + id.head;
    if (!rows.contains(row) || !cols.contains(col)) return {};
    const double side = std::min(pitch.width(), pitch.height());
    const double gap = side >= 28 ? 2 : side >= 5 ? 1 : 0;
    return {QPointF(x_of(col), y_of(row)), pitch - QSizeF(gap, gap)};
  }
};

GridStyle stored_grid(const JsonReader& data) {
  return {.n_layers = data.integer_in("layers", 1, 1024),
          .n_heads = data.integer_in("heads", 1, 1024),
          .quantity = read_text(data, "quantity"),
          .largest = static_cast<float>(
              data.optional_number("largest", kMinColorLimit, kMaxColorLimit).value_or(1)),
          .curve = read_curve(data),
          .banks = data.flag("banks", false),
          .signed_tint = data.optional_number("signed_tint", 0, 1).value_or(0)};
}

QSizeF HeadGrid::square_size(double extent, double most) const {
  const double pitch =
      std::clamp(extent / static_cast<double>(std::max(n_layers(), n_heads())), 28.0, most);
  return {static_cast<double>(n_heads()) * pitch + 110,
          std::max(static_cast<double>(n_layers()) * pitch + 36, 170.0)};
}

Json HeadGrid::grid_data(const char* kind) const {
  return {{"kind", kind},
          {"layers", n_layers()},
          {"heads", n_heads()},
          {"quantity", style_.quantity},
          {"largest", style_.largest},
          {"square_root", style_.curve == ColorScale::Curve::SquareRoot},
          {"banks", style_.banks},
          {"signed_tint", style_.signed_tint}};
}

std::optional<ColorRange> HeadGrid::color_range() const {
  return style_.signed_tint > 0 ? std::nullopt
                                : std::optional(ColorRange{style_.quantity, style_.largest});
}

HeadGrid::Layout HeadGrid::layout(const Frame& frame) const {
  const double title = style_.compact ? 0 : kTitle;
  const QRectF room =
      QRectF({}, frame.size)
          .adjusted(title + kGutter, title + 16, style_.compact ? -2 : -ColorScale::kBarSpace, -4);
  const auto pitch_for = [&](Index rows, Index cols, Index gutters) {
    const double width =
        (room.width() - static_cast<double>(gutters) * kGutter) / static_cast<double>(cols);
    const double height = room.height() / static_cast<double>(rows);
    // Whole pixels keep the gaps even.
    const auto snapped = [](double size) {
      return size >= 5 ? std::floor(size) : std::max(size, 0.01);
    };
    const double aspect = style_.compact ? 4 : kMaxAspect;
    return QSizeF(snapped(std::min(width, height * aspect)),
                  snapped(std::min(height, width * aspect)));
  };
  Index banks = 1;
  const auto cell_area = [&](Index count) {
    const QSizeF pitch = pitch_for(ceil_div(n_layers(), count), count * n_heads(), count - 1);
    return pitch.width() * pitch.height();
  };
  while (style_.banks && banks < n_layers() && cell_area(banks + 1) > 1.2 * cell_area(banks))
    ++banks;

  Layout at{.n_heads = n_heads(), .bank_layers = ceil_div(n_layers(), banks)};
  at.rows = CellRange::in_view(frame.zoom.y(), frame.zoom.height(), at.bank_layers);
  at.cols = CellRange::in_view(frame.zoom.x(), frame.zoom.width(),
                               ceil_div(n_layers(), at.bank_layers) * n_heads());
  const Index gutters = (at.cols.first + at.cols.count - 1) / n_heads() - at.cols.first / n_heads();
  at.pitch = pitch_for(at.rows.count, at.cols.count, gutters);
  const QSizeF spare = room.size() - at.area().size();
  at.origin = (room.topLeft() + QPointF(spare.width(), spare.height()) / 2).toPoint();
  return at;
}

void HeadGrid::paint(QPainter& painter, const Frame& frame) const {
  const Layout at = layout(frame);
  const ColorScale scale(frame.theme, frame.theme.colors.limit_or(style_.largest), style_.curve);
  for (Index i = 0; i < n_layers() * n_heads(); ++i) {
    const HeadId id{i / n_heads(), i % n_heads()};
    const QRectF cell = at.cell(id);
    if (!cell.isEmpty()) paint_cell(painter, cell, id, scale, frame.theme);
  }
  paint_axes(painter, at, frame.theme);
  if (style_.compact) return;
  const QRectF area = at.area();
  const double height = std::min(std::max(area.height() - 10, 120.0), 240.0);
  const QRectF bar(area.right() + 12, area.center().y() - height / 2, ColorScale::kBarWidth,
                   height);
  if (style_.signed_tint > 0) {
    paint_signed_bar(painter, frame.theme, bar, style_.largest, style_.quantity,
                     style_.signed_tint);
  } else {
    scale.paint_bar(painter, bar, style_.quantity);
  }
}

void HeadGrid::paint_axes(QPainter& painter, const Layout& at, const Theme& theme) const {
  const auto every = [](double needed, double pitch) {
    return static_cast<Index>(nice_step(std::max(needed / pitch, 1.0)));
  };
  const Index head_step = every(14, at.pitch.width());
  const Index layer_step = every(11, at.pitch.height());
  painter.setPen(theme.muted);
  painter.setFont(text_font(style_.compact ? 9 : 10));
  for (Index col = at.cols.first; at.cols.contains(col); ++col) {
    const Index head = col % n_heads();
    if (head % head_step == 0) {
      draw_text(painter, {at.x_of(col) + at.pitch.width() / 2, at.origin.y() - 8},
                QString::number(head), Qt::AlignHCenter);
    }
    if (head != 0 && col != at.cols.first) continue;
    for (Index row = at.rows.first; at.rows.contains(row); ++row) {
      const Index layer = col / n_heads() * at.bank_layers + row;
      if (layer >= n_layers() || layer % layer_step != 0) continue;
      draw_text(painter, {at.x_of(col) - 5, at.y_of(row) + at.pitch.height() / 2},
                QString::number(layer), Qt::AlignRight);
    }
  }
  if (style_.compact) return;
  painter.setFont(text_font(11));
  const QPointF centre = at.area().center();
  draw_text(painter, {centre.x(), at.origin.y() - 24}, "Head", Qt::AlignHCenter);
  draw_upright_text(painter, {at.origin.x() - kGutter - 8, centre.y()}, "Layer", Qt::AlignHCenter);
}

std::optional<Target> HeadGrid::target_at(QPointF point, const Frame& frame) const {
  const Layout at = layout(frame);
  if (!at.area().contains(point)) return std::nullopt;
  const Index row =
      at.rows.first + static_cast<Index>((point.y() - at.origin.y()) / at.pitch.height());
  for (Index col = at.cols.first; at.cols.contains(col) && at.x_of(col) <= point.x(); ++col) {
    const HeadId id{col / n_heads() * at.bank_layers + row, col % n_heads()};
    const bool inside = point.x() < at.x_of(col) + at.pitch.width() && at.rows.contains(row);
    if (inside && id.layer < n_layers()) return Target{id};
  }
  return std::nullopt;
}

QRectF HeadGrid::outline(const Target& target, const Frame& frame) const {
  const bool known =
      target.head && target.head->layer < n_layers() && target.head->head < n_heads();
  return known ? layout(frame).cell(*target.head) : QRectF();
}

std::optional<Target> HeadGrid::step(const Target& from, QPoint direction, const Frame&) const {
  const HeadId id = from.head.value_or(HeadId{});
  return Target{HeadId{std::clamp<Index>(id.layer + direction.y(), 0, n_layers() - 1),
                       std::clamp<Index>(id.head + direction.x(), 0, n_heads() - 1)}};
}

QRectF HeadGrid::zoom_area(const Frame& frame) const {
  return style_.compact ? QRectF() : layout(frame).area();
}

double HeadGrid::max_zoom() const {
  return std::max(static_cast<double>(std::max(n_layers(), n_heads())) / 2, 1.0);
}

}  // namespace residua::ui
