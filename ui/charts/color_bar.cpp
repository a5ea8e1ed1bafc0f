#include "ui/charts/color_bar.h"

#include <QPainter>

#include "ui/charts/painting.h"

namespace residua::ui {
namespace {

constexpr double kBarGap = 7;
constexpr double kBarWidth = 8;

// As `ColorScale` takes it.
double limit_of(const ColorBar& bar) {
  return bar.limit > 0 && std::isfinite(bar.limit) ? bar.limit : 1;
}

std::vector<Tick> ticks_of(const ColorBar& bar) {
  const double limit = limit_of(bar) * 1.0001;
  return bar.signed_strength > 0 ? ticks_between(-limit, limit, nice_step(limit / 3.2))
                                 : ticks_between(0, limit, nice_step(limit / 6));
}

AxisTitle title_of(const ColorBar& bar, const Frame& frame) {
  const QString curve = bar.curve == ColorScale::Curve::Linear ? "" : " (√ scale)";
  return {frame.theme, frame.annotation.titles.bar.value_or(bar.title + curve),
          frame.size.height()};
}

}  // namespace

double ColorBar::room(const Frame& frame) const {
  if (!frame.shows_bar) return 2;
  return std::ceil(kBarGap + kBarWidth + kTickGap +
                   widest(frame.theme.tick_font(), ticks_of(*this)) + 3 +
                   title_of(*this, frame).thickness());
}

void ColorBar::paint(QPainter& painter, const Frame& frame, const QRectF& data) const {
  if (!frame.shows_bar) return;
  const Theme& theme = frame.theme;
  // The labels at its ends stay inside the frame.
  const double edge = theme.type.tick_size / 2.0;
  const double height = std::min(std::clamp(data.height(), 60.0, frame.exported ? 340.0 : 240.0),
                                 frame.size.height() - 2 * edge);
  const double top =
      std::max(std::min(data.center().y() - height / 2, frame.size.height() - edge - height), edge);
  const QRectF bar(data.right() + kBarGap, top, kBarWidth, height);

  const bool is_signed = signed_strength > 0;
  const ColorScale scale(theme, 254);
  QImage strip(1, 255, QImage::Format_RGB32);
  for (int i = 0; i < 255; ++i)
    strip.setPixel(0, 254 - i,
                   is_signed ? signed_color(theme, signed_strength * (i - 127) / 127).rgb()
                             : scale.color(static_cast<float>(i)));
  draw_image(painter, bar, strip);

  const auto y_of = [&](double value) {
    const double share = value / limit_of(*this);
    return bar.bottom() - height * (is_signed                            ? (share + 1) / 2
                                    : curve == ColorScale::Curve::Linear ? share
                                                                         : std::sqrt(share));
  };
  const std::vector<Tick> ticks = ticks_of(*this);
  const Index count = std::ssize(ticks);
  // On a short bar, only every second or third tick from zero is labelled.
  const double closest =
      count > 1 ? y_of(ticks[count - 2].value) - y_of(ticks.back().value) : height;
  const auto every = static_cast<Index>(std::ceil(2.4 * edge / std::fmax(closest, 1)));
  painter.setRenderHint(QPainter::Antialiasing, frame.exported);
  painter.setFont(theme.tick_font());
  for (Index i = is_signed ? count / 2 % every : 0; i < count; i += every) {
    const QPointF at(bar.right(), y_of(ticks[i].value));
    painter.setPen(axis_pen(frame));
    painter.drawLine(at, at + QPointF(kTickLength, 0));
    painter.setPen(theme.axis);
    draw_text(painter, at + QPointF(kTickGap, 0), ticks[i].text, Qt::AlignLeft);
  }
  const AxisTitle own = title_of(*this, frame);
  own.paint_upright(painter, bar.center().y(), data.right() + room(frame) - own.thickness());
}

}  // namespace residua::ui
