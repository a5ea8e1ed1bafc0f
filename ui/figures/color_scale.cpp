#include "ui/figures/color_scale.h"

#include <QPainter>

#include "ui/figures/painting.h"

namespace residua::ui {

ColorScale::ColorScale(const Theme& theme, float largest, Curve curve)
    : theme_(theme), largest_(largest > 0 && std::isfinite(largest) ? largest : 1), curve_(curve) {
  using Stops = std::array<QRgb, 5>;
  constexpr Stops kLight{0xEFF3F9, 0xAACBEB, 0x5B97D8, 0x2C56B0, 0x151F58};
  constexpr Stops kDark{0x242A37, 0x27498A, 0x3580CB, 0x6FC2E6, 0xE6FAFA};
  const Stops& stops = theme.is_dark ? kDark : kLight;
  for (int i = 0; i < 256; ++i) {
    const double along = i / 255.0 * 4;
    const int stop = std::min(static_cast<int>(along), 3);
    colors_[i] = mix(stops[stop], stops[stop + 1], along - stop).rgb();
  }
}

void ColorScale::paint_bar(QPainter& painter, const QRectF& bar, const QString& title) const {
  QImage strip(1, 256, QImage::Format_RGB32);
  for (int i = 0; i < 256; ++i) strip.setPixel(0, 255 - i, colors_[i]);
  painter.drawImage(bar, strip);

  painter.setFont(text_font(10));
  painter.setPen(theme_.muted);
  const double step = nice_step(largest_ / std::clamp(bar.height() / 36, 1.0, 5.0));
  for (int i = 0; i * step <= largest_ * 1.0001; ++i) {
    const double share = i * step / largest_;
    const double y =
        bar.bottom() - bar.height() * (curve_ == Curve::Linear ? share : std::sqrt(share));
    draw_text(painter, {bar.right() + 5, y}, QString::number(i * step, 'g', 4), Qt::AlignLeft);
  }
  painter.setFont(text_font(11));
  const QString curve = curve_ == Curve::Linear ? "" : " (√ scale)";
  draw_upright_text(painter, {bar.right() + 40, bar.center().y()}, title + curve, Qt::AlignHCenter);
}

QColor ink_on(const QColor& background) {
  return qGray(background.rgb()) > 140 ? QColor(0x12151B) : QColor(Qt::white);
}

}  // namespace residua::ui
