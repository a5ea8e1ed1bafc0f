#include "ui/charts/color_scale.h"

#include <algorithm>

namespace residua::ui {
namespace {

using Stops = std::array<QRgb, 5>;

struct Scales {
  Stops from_zero;
  Stops about_zero;
};

Scales scales_of(const Theme& theme) {
  constexpr Stops kOrangeToBlue{0x8F3A05, 0xEFA25C, 0xF3F3F4, 0x74A9DF, 0x1A3A8C};
  switch (theme.colors.palette) {
    case Palette::Red:
      return {{0xFBF4EC, 0xF7C489, 0xE8793F, 0xB42A2E, 0x4E0B22},
              {0x1A3A8C, 0x74A9DF, 0xF3F3F4, 0xEC8F78, 0x8E1420}};
    case Palette::Green:
      return {{0xF2F7EE, 0xB3DDAE, 0x4FAF8A, 0x17707A, 0x0C2F45},
              {0x59217A, 0xB793CE, 0xF3F3F4, 0x74BD8E, 0x0E5533}};
    case Palette::Grey:  // Grey cannot show a sign.
      return {{0xF4F4F4, 0xC2C2C2, 0x8A8A8A, 0x4D4D4D, 0x111111}, kOrangeToBlue};
    default:
      return {{0xEFF3F9, 0xAACBEB, 0x5B97D8, 0x2C56B0, 0x151F58}, kOrangeToBlue};
  }
}

}  // namespace

ColorScale::ColorScale(const Theme& theme, float largest, Curve curve)
    : largest_(largest > 0 && std::isfinite(largest) ? largest : 1), curve_(curve) {
  constexpr Stops kDark{0x242A37, 0x27498A, 0x3580CB, 0x6FC2E6, 0xE6FAFA};
  const Stops stops = theme.is_dark ? kDark : scales_of(theme).from_zero;
  for (int i = 0; i < 256; ++i) {
    const double along = i / 255.0 * 4;
    const int stop = std::min(static_cast<int>(along), 3);
    colors_[i] = mix(stops[stop], stops[stop + 1], along - stop).rgb();
  }
}

QColor signed_color(const Theme& theme, double share) {
  constexpr Stops kDark{0xFF8C1A, 0xA3561B, 0x272B34, 0x2A62B0, 0x3FA2FF};
  const Stops stops = theme.is_dark ? kDark : scales_of(theme).about_zero;
  const double along = 2 + 2 * (std::isnan(share) ? 0 : std::clamp(share, -1.0, 1.0));
  const int stop = std::min(static_cast<int>(along), 3);
  return mix(stops[stop], stops[stop + 1], along - stop);
}

QColor shading_hue(const Theme& theme, const QColor& own) {
  return theme.colors.palette == Palette::Own ? own : QColor(scales_of(theme).from_zero[2]);
}

QColor line_hue(const Theme& theme) {
  return theme.colors.palette == Palette::Own ? theme.accent
                                              : QColor(scales_of(theme).from_zero[3]);
}

QColor ink_on(const QColor& background) {
  return qGray(background.rgb()) > 140 ? QColor(0x12151B) : QColor(Qt::white);
}

}  // namespace residua::ui
