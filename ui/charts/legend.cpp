#include "ui/charts/legend.h"

#include <QPainter>

#include "ui/charts/painting.h"

namespace residua::ui {
namespace {

using Mark = LegendEntry::Mark;

constexpr double kMarkRoom = 15;
constexpr double kRampWidth = 48;
constexpr double kBetweenEntries = 11;

bool is_line(Mark mark) { return mark == Mark::Line || mark == Mark::Dashes; }

double mark_room(const LegendEntry& entry, const QFont& font) {
  if (entry.mark != Mark::Ramp) return is_line(entry.mark) ? kMarkRoom : 11;
  return text_width(font, entry.least) + text_width(font, entry.most) + kRampWidth + 13;
}

}  // namespace

void draw_marker(QPainter& painter, QPointF at, Mark mark, const QColor& color,
                 const Theme& theme) {
  painter.setPen(QPen(color, 1.25));
  painter.setBrush(mark == Mark::Ring || mark == Mark::OpenSquare ? theme.surface : color);
  if (mark == Mark::Dot || mark == Mark::Ring) return painter.drawEllipse(at, 2.75, 2.75);
  painter.drawRect(QRectF(at - QPointF(2.5, 2.5), QSizeF(5, 5)));
}

Legend::Legend(std::vector<LegendEntry> entries, const Theme& theme, double width)
    : entries_(std::move(entries)), theme_(theme) {
  const QFont font = theme.tick_font();
  const double pitch = line_height(font) + 2;
  QPointF at(0, pitch / 2);
  for (LegendEntry& entry : entries_) {
    entry.text = elided(font, entry.text, width - mark_room(entry, font));
    const double own = mark_room(entry, font) + text_width(font, entry.text);
    if (at.x() > 0 && at.x() + own > width) at = {0, at.y() + pitch};
    places_.push_back(at);
    size_ = size_.expandedTo({at.x() + own, at.y() + pitch / 2});
    at.rx() += own + kBetweenEntries;
  }
}

void Legend::paint(QPainter& painter, QPointF corner) const {
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setFont(theme_.tick_font());
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const LegendEntry& entry = entries_[i];
    const QPointF at = corner + places_[i];
    if (entry.mark == Mark::Ramp) {
      paint_ramp(painter, entry, at);
      continue;
    }
    if (is_line(entry.mark)) {
      painter.setPen(entry.mark == Mark::Line ? QPen(entry.color, 2)
                                              : QPen(entry.color, 0.8, Qt::DashLine));
      painter.drawLine(at + QPointF(1, 0), at + QPointF(kMarkRoom - 4, 0));
    } else {
      draw_marker(painter, at + QPointF(4, 0), entry.mark, entry.color, theme_);
    }
    painter.setPen(theme_.text);
    draw_text(painter, at + QPointF(mark_room(entry, painter.font()), 0), entry.text,
              Qt::AlignLeft);
  }
}

void Legend::paint_ramp(QPainter& painter, const LegendEntry& entry, QPointF at) const {
  painter.setPen(theme_.text);
  draw_text(painter, at, entry.text, Qt::AlignLeft);
  at.rx() += text_width(painter.font(), entry.text) + text_width(painter.font(), entry.least) + 10;
  QImage ramp(96, 1, QImage::Format_RGB32);
  for (int x = 0; x < ramp.width(); ++x) ramp.setPixelColor(x, 0, entry.shade(x / 95.0));
  draw_image(painter, QRectF(at - QPointF(0, 4), QSizeF(kRampWidth, 8)), ramp);
  painter.setPen(theme_.axis);
  draw_text(painter, at - QPointF(3, 0), entry.least, Qt::AlignRight);
  draw_text(painter, at + QPointF(kRampWidth + 3, 0), entry.most, Qt::AlignLeft);
}

}  // namespace residua::ui
