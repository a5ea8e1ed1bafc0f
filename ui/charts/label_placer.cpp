#include "ui/charts/label_placer.h"

#include <QPainter>
#include <numbers>

#include "ui/charts/painting.h"

namespace residua::ui {
namespace {

constexpr double kCollision = 1e4;
constexpr double kCrossing = 24;
constexpr int kDirections = 24;

}  // namespace

double LabelPlacer::cost_of(const Place& place) const {
  const bool has_leader = !place.leader.isNull();
  double cost = 0;
  for (const QRectF& box : boxes_) {
    if (box.intersects(place.box)) cost += 10 * kCollision;
    // What is named may itself be text, at which the leader begins.
    if (has_leader && !box.contains(place.leader.p1()) && clipped(place.leader, box))
      cost += kCollision;
  }
  for (const QLineF& line : lines_) {
    if (clipped(line, place.box.adjusted(-1, -1, 1, 1))) cost += kCollision;
    if (has_leader && line.intersects(place.leader) == QLineF::BoundedIntersection)
      cost += kCrossing;
  }
  for (const auto& [mark, price] : marks_) {
    if (mark.intersects(place.box)) cost += price;
    // A leader that runs through other points seems to end at one of them.
    if (has_leader && clipped(place.leader, mark)) cost += std::min(price, kCrossing) / 3;
  }
  return cost;
}

std::optional<LabelPlacer::Place> LabelPlacer::best_place(const QRectF& anchor, QSizeF size) const {
  // The point where a ray from the middle of a box of this size leaves it.
  const auto edge = [](QSizeF box, QPointF direction) {
    return direction / std::max(2 * std::abs(direction.x()) / box.width(),
                                2 * std::abs(direction.y()) / box.height());
  };
  std::optional<Place> best;
  for (const double gap : {1, 7, 13, 21, 31, 43, 58, 76, 98, 125, 155, 190, 230}) {
    if (best && best->cost <= gap) break;
    if (gap < least_gap_) continue;
    for (int i = 0; i < kDirections; ++i) {
      const double angle = 2 * std::numbers::pi * i / kDirections;
      const QPointF direction(std::cos(angle), -std::sin(angle));
      const QPointF from = anchor.center() + edge(anchor.size(), direction);
      const QPointF to = from + direction * gap;
      // The label's nearest side, or corner, meets the end of the leader.
      const QPointF side(std::clamp(2.5 * direction.x(), -1.0, 1.0),
                         std::clamp(1.5 * direction.y(), -1.0, 1.0));
      Place place{
          QRectF(to + QPointF((side.x() - 1) * size.width(), (side.y() - 1) * size.height()) / 2,
                 size),
          gap > 1 ? QLineF(from, to) : QLineF()};
      if (!bounds_.contains(place.box)) continue;
      place.cost = gap + cost_of(place) + (i % (kDirections / 4) == 0 ? 0 : 0.5);
      if (!best || place.cost < best->cost) best = place;
    }
  }
  return best;
}

void LabelPlacer::draw(QPainter& painter, const QRectF& anchor, const QString& text, Need need) {
  if (text.isEmpty() || anchor.isEmpty()) return;
  const QFont font = theme_.tick_font();
  const QStringList lines = wrapped(font, text, std::max(0.55 * bounds_.width(), 60.0), 4);
  const double pitch = line_height(font);
  const QSizeF size(widest(font, lines) + 3, pitch * static_cast<double>(lines.size()));
  std::optional<Place> place = best_place(anchor, size);
  if (need == Need::Optional && (!place || place->cost >= kCollision)) return;
  if (!place) {
    // What is named is as wide or as tall as the figure, so the label goes on it.
    place.emplace(Place{QRectF({}, size)}).box.moveCenter(anchor.center());
  }
  boxes_.push_back(place->box);
  painter.setRenderHint(QPainter::Antialiasing);
  if (!place->leader.isNull()) {
    lines_.push_back(place->leader);
    painter.setPen(QPen(theme_.muted, 0.6));
    painter.drawLine(place->leader);
  }
  painter.fillRect(place->box, with_opacity(theme_.surface, 0.85));
  painter.setFont(font);
  painter.setPen(theme_.text);
  for (int i = 0; i < lines.size(); ++i)
    draw_text(painter, {place->box.center().x(), place->box.top() + (i + 0.46) * pitch}, lines[i],
              Qt::AlignHCenter);
}

void LabelPlacer::draw(QPainter& painter, const std::vector<std::pair<QRectF, QString>>& labels,
                       Need need) {
  for (const auto& label : labels) avoid(label.first, 200);
  for (const auto& [anchor, text] : labels) {
    const auto crowd = std::ranges::count_if(labels, [middle = anchor.center()](const auto& other) {
      return QLineF(middle, other.first.center()).length() < 10;
    });
    least_gap_ = std::clamp(6.0 * static_cast<double>(crowd - 1), usual_gap_, 30.0);
    draw(painter, anchor, text, need);
  }
  least_gap_ = usual_gap_;
}

void draw_outline(QPainter& painter, const QRectF& area, const QColor& color, double width,
                  const Theme& theme) {
  if (area.isEmpty()) return;
  const QRectF around = area.adjusted(-0.5, -0.5, 0.5, 0.5);
  painter.setBrush(Qt::NoBrush);
  if (width > 1) {
    painter.setPen(QPen(theme.surface, 2 * width, Qt::SolidLine, Qt::FlatCap, Qt::RoundJoin));
    painter.drawRect(around);
  }
  painter.setPen(QPen(color, width, Qt::SolidLine, Qt::FlatCap, Qt::RoundJoin));
  painter.drawRect(around);
}

}  // namespace residua::ui
