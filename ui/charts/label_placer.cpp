#include "ui/charts/label_placer.h"

#include <QPainter>
#include <numbers>

#include "ui/charts/painting.h"

namespace residua::ui {
namespace {

constexpr double kCollision = 1e4;
constexpr double kCrossing = 24;
constexpr double kThroughPoint = 70;
constexpr int kDirections = 24;
constexpr int kRetries = 2;

}  // namespace

void LabelPlacer::avoid_colors(const QImage& picture, QSizeF size) {
  picture_ = picture;
  picture_scale_ = picture.width() / size.width();
}

// The area of `box`, weighted by how far its colours are from the background.
double LabelPlacer::color_under(const QRectF& box) const {
  constexpr int kFaint = 20;  // out of 255; a heatmap's zero is this close to the background
  const QRgb blank = theme_.surface.rgb();
  const QRect pixels =
      QRectF(box.topLeft() * picture_scale_, box.size() * picture_scale_).toRect() &
      picture_.rect();
  double sum = 0;
  for (int y = pixels.top(); y <= pixels.bottom(); ++y) {
    for (int x = pixels.left(); x <= pixels.right(); ++x) {
      const QRgb color = picture_.pixel(x, y);
      sum += std::max({std::abs(qRed(color) - qRed(blank)), std::abs(qGreen(color) - qGreen(blank)),
                       std::abs(qBlue(color) - qBlue(blank)), kFaint}) -
             kFaint;
    }
  }
  return sum / 255 / (picture_scale_ * picture_scale_);
}

double LabelPlacer::cost_of(const Place& place, const QRectF& anchor) const {
  const bool has_leader = !place.leader.isNull();
  double cost = color_under(place.box);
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
    if (has_leader && clipped(place.leader, mark)) cost += std::min(price, kCrossing) / 3;
  }
  for (const auto& [point, price] : points_) {
    // A label with no leader would seem to name any point that it stands beside.
    const bool is_other = !point.contains(anchor.center());
    const double margin = is_other && !has_leader ? 3 : 0;
    if (point.intersects(place.box.adjusted(-margin, -margin, margin, margin))) cost += price;
    if (has_leader && clipped(place.leader, point))
      cost += is_other ? std::min(price, kThroughPoint) : kCrossing / 3;
  }
  return cost;
}

std::optional<LabelPlacer::Place> LabelPlacer::best_place(const QRectF& anchor, QSizeF size,
                                                          double least_gap) const {
  // The point where a ray from the middle of a box of this size leaves it.
  const auto edge = [](QSizeF box, QPointF direction) {
    return direction / std::max(2 * std::abs(direction.x()) / box.width(),
                                2 * std::abs(direction.y()) / box.height());
  };
  std::optional<Place> best;
  for (const double gap : {1, 7, 13, 21, 31, 43, 58, 76, 98, 125, 155, 190, 230}) {
    if (best && best->cost <= gap) break;
    if (gap < least_gap) continue;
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
      place.cost = gap + cost_of(place, anchor) + (i % (kDirections / 4) == 0 ? 0 : 0.5);
      if (!best || place.cost < best->cost) best = place;
    }
  }
  return best;
}

QStringList LabelPlacer::lines_of(const QString& text) const {
  return wrapped(theme_.tick_font(), text, std::max(0.55 * bounds_.width(), 60.0), 4);
}

std::vector<LabelPlacer::Place> LabelPlacer::place_in_order(const Labels& labels, Need need) {
  const std::size_t n_boxes = boxes_.size();
  const std::size_t n_lines = lines_.size();
  const QFont font = theme_.tick_font();
  std::vector<Place> places;
  for (const auto& [anchor, text] : labels) {
    const auto crowd = std::ranges::count_if(labels, [middle = anchor.center()](const auto& other) {
      return QLineF(middle, other.first.center()).length() < 10;
    });
    const QStringList lines = lines_of(text);
    const QSizeF size(widest(font, lines) + 3,
                      line_height(font) * static_cast<double>(lines.size()));
    // There is no place if what is named is as wide or as tall as the figure. The label goes on it.
    Place on_anchor{QRectF({}, size), {}, kCollision};
    on_anchor.box.moveCenter(anchor.center());
    Place place =
        best_place(anchor, size, std::clamp(6.0 * static_cast<double>(crowd - 1), least_gap_, 30.0))
            .value_or(on_anchor);
    if (need == Need::Optional && place.cost >= kCollision) place = {.cost = kCollision};
    reserve(places.emplace_back(place));
  }
  boxes_.resize(n_boxes);
  lines_.resize(n_lines);
  return places;
}

void LabelPlacer::reserve(const Place& place) {
  if (!place.box.isEmpty()) boxes_.push_back(place.box);
  if (!place.leader.isNull()) lines_.push_back(place.leader);
}

void LabelPlacer::paint(QPainter& painter, const Place& place, const QString& text) const {
  if (place.box.isEmpty()) return;
  painter.setRenderHint(QPainter::Antialiasing);
  if (!place.leader.isNull()) {
    painter.setPen(QPen(theme_.text, 0.5));
    // As a polyline, it is among the curves of the figure's ink, which later labels keep clear of.
    painter.drawPolyline(QPolygonF({place.leader.p1(), place.leader.p2()}));
  }
  painter.fillRect(place.box, with_opacity(theme_.surface, 0.85));
  painter.setFont(theme_.tick_font());
  painter.setPen(theme_.text);
  const QStringList lines = lines_of(text);
  const double pitch = line_height(theme_.tick_font());
  for (int i = 0; i < lines.size(); ++i)
    draw_text(painter, {place.box.center().x(), place.box.top() + (i + 0.46) * pitch}, lines[i],
              Qt::AlignHCenter);
}

void LabelPlacer::draw(QPainter& painter, const QRectF& anchor, const QString& text, Need need) {
  if (text.isEmpty() || anchor.isEmpty()) return;
  const Place place = place_in_order({{anchor, text}}, need).front();
  reserve(place);
  paint(painter, place, text);
}

void LabelPlacer::draw(QPainter& painter, Labels labels, Need need) {
  std::erase_if(labels,
                [](const auto& each) { return each.first.isEmpty() || each.second.isEmpty(); });
  if (labels.empty()) return;
  for (const auto& label : labels) avoid(label.first, 200);
  const auto total = [](const std::vector<Place>& places) {
    double sum = 0;
    for (const Place& each : places) sum += each.cost;
    return sum;
  };
  // Early labels can shut a later one in, so the one that fared worst gets to go first.
  std::vector<Place> best = place_in_order(labels, need);
  std::vector<Place> last = best;
  Labels order = labels;
  for (int retry = 0; retry < kRetries; ++retry) {
    const auto worst = std::ranges::max_element(last, {}, &Place::cost);
    if (worst == last.begin() || worst->cost < kThroughPoint) break;
    const auto moved = order.begin() + (worst - last.begin());
    std::rotate(order.begin(), moved, moved + 1);
    last = place_in_order(order, need);
    if (total(last) >= total(best)) continue;
    best = last;
    labels = order;
  }
  for (std::size_t i = 0; i < labels.size(); ++i) {
    reserve(best[i]);
    paint(painter, best[i], labels[i].second);
  }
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
