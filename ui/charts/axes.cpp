#include "ui/charts/axes.h"

#include <QPainter>

#include "engine/core/strings.h"
#include "ui/charts/painting.h"

namespace residua::ui {

std::vector<Tick> ticks_between(double low, double high, double step) {
  std::vector<Tick> ticks;
  if (!(step > 0) || !((high - low) / step < 1000) || !(std::abs(low) / step < 1e15)) return ticks;
  const int decimals = std::max(static_cast<int>(-std::floor(std::log10(step) + 1e-9)), 0);
  const double largest = std::max(std::abs(low), std::abs(high));
  for (Index i = std::llround(std::ceil(low / step - 1e-6));
       static_cast<double>(i) * step <= high + step * 1e-6; ++i) {
    const double value = static_cast<double>(i) * step;
    QString text = decimal(value, decimals);
    if (decimals > 5 || largest >= 1e12) {
      text = significant(value, 6);
    } else if (step >= 1e4 && i != 0) {
      text = (value < 0 ? "−" : "") + short_count(std::abs(value));
    }
    ticks.push_back({value, text});
  }
  return ticks;
}

double widest(const QFont& font, const std::vector<Tick>& ticks) {
  double most = 0;
  for (const Tick& tick : ticks) most = std::max(most, text_width(font, tick.text));
  return most;
}

QString short_count(double count) {
  const int power = std::clamp(static_cast<int>(std::log10(count * 1.0005) / 3), 0, 3);
  return QString::number(count / std::pow(1e3, power), 'g', count < 1e12 ? 3 : 6) +
         QString(" kMB").mid(power, 1).trimmed();
}

AxisTitle::AxisTitle(const Theme& theme, const QString& text, double length)
    : font_(theme.font(Typeface::kAxisSize)),
      color_(theme.axis),
      length_(length > 0 ? length : INFINITY),
      lines_(wrapped(font_, text, length_, 3)) {}

double AxisTitle::thickness() const {
  return line_height(font_) * static_cast<double>(lines_.size());
}

double AxisTitle::centre_near(double middle) const {
  const double half = widest(font_, lines_) / 2;
  return std::max(std::min(middle, length_ - half), half);
}

void AxisTitle::paint_level(QPainter& painter, double middle, double top) const {
  painter.setFont(font_);
  painter.setPen(color_);
  for (int i = 0; i < lines_.size(); ++i)
    draw_text(painter, {centre_near(middle), top + (i + 0.46) * line_height(font_)}, lines_[i],
              Qt::AlignHCenter);
}

void AxisTitle::paint_upright(QPainter& painter, double middle, double left) const {
  painter.setFont(font_);
  painter.setPen(color_);
  for (int i = 0; i < lines_.size(); ++i)
    draw_upright_text(painter, {left + (i + 0.46) * line_height(font_), centre_near(middle)},
                      lines_[i], Qt::AlignHCenter);
}

ValueAxes::ValueAxes(const Frame& page, const QString& x_text, const QString& y_text)
    : frame(page),
      x_title(page.theme, page.annotation.titles.x.value_or(x_text), page.size.width()),
      y_title(page.theme, page.annotation.titles.y.value_or(y_text), page.size.height()) {}

double ValueAxes::left_margin() const {
  return std::ceil(y_title.thickness() + 4 + widest(frame.theme.tick_font(), y_ticks) + kTickGap);
}

double ValueAxes::bottom_margin(Index label_lines) const {
  return std::ceil(kTickGap + 1 + x_title.thickness() +
                   static_cast<double>(label_lines) * line_height(frame.theme.tick_font()));
}

void ValueAxes::paint_grid(QPainter& painter, const QRectF& area,
                           const std::function<double(double)>& y_of) const {
  painter.setRenderHint(QPainter::Antialiasing, frame.exported);
  for (const Tick& tick : y_ticks) {
    painter.setPen(grid_pen(frame, tick.value == 0));
    painter.drawLine(QPointF(area.left(), y_of(tick.value)),
                     QPointF(area.right(), y_of(tick.value)));
  }
}

void ValueAxes::paint(QPainter& painter, const QRectF& area,
                      const std::function<double(double)>& y_of, Index label_lines) const {
  painter.setRenderHint(QPainter::Antialiasing, frame.exported);
  painter.setFont(frame.theme.tick_font());
  double free_below = INFINITY;
  for (const Tick& tick : y_ticks) {
    const double y = y_of(tick.value);

    painter.setPen(axis_pen(frame));
    painter.drawLine(QPointF(area.left() - kTickLength, y), QPointF(area.left(), y));
    if (y > free_below) continue;
    free_below = y - frame.theme.type.tick_size;
    painter.setPen(frame.theme.axis);
    draw_text(painter, {area.left() - kTickGap, y}, tick.text, Qt::AlignRight);
  }
  painter.setPen(axis_pen(frame));
  painter.drawLine(area.topLeft(), area.bottomLeft());
  painter.drawLine(area.bottomLeft(), area.bottomRight());
  x_title.paint_level(painter, area.center().x(),
                      area.bottom() + bottom_margin(label_lines) - x_title.thickness());
  y_title.paint_upright(
      painter, area.center().y(),
      area.left() - frame.margins.value_or(QMarginsF(left_margin(), 0, 0, 0)).left());
}

void ValueAxes::paint_x_tick(QPainter& painter, QPointF at, const QStringList& lines) {
  const QFont font = frame.theme.tick_font();
  painter.setPen(axis_pen(frame));
  painter.drawLine(at, at + QPointF(0, kTickLength));
  const double half = widest(font, lines) / 2;
  if (at.x() - half < free_from_ || at.x() + half > frame.size.width() + 1) return;
  free_from_ = at.x() + half + 3;
  painter.setFont(font);
  painter.setPen(frame.theme.axis);
  for (int i = 0; i < lines.size(); ++i)
    draw_text(painter, at + QPointF(0, kTickGap + (i + 0.4) * line_height(font)), lines[i],
              Qt::AlignHCenter);
}

QPen axis_pen(const Frame& frame) {
  const Theme& theme = frame.theme;
  return frame.exported ? QPen(theme.axis, 0.7) : QPen(mix(theme.border, theme.muted, 0.35), 1);
}

QPen grid_pen(const Frame& frame, bool at_zero) {
  return {at_zero ? frame.theme.border : frame.theme.raised, frame.exported ? 0.6 : 1};
}

}  // namespace residua::ui
