#pragma once

#include <QRectF>
#include <algorithm>
#include <array>
#include <cmath>

#include "ui/charts/theme.h"

namespace residua::ui {

/// From zero to a largest value. Lightness changes steadily along it, so it reads in greyscale and
/// with any colour vision.
class ColorScale {
 public:
  /// The square root brings out weak attention beside a head's resting place on the first token.
  enum class Curve { Linear, SquareRoot };

  ColorScale(const Theme& theme, float largest, Curve curve = Curve::Linear);

  QRgb color(float value) const {
    const float share = curve_ == Curve::Linear ? value / largest_ : std::sqrt(value / largest_);
    return colors_[share > 0 ? static_cast<int>(std::min(share, 1.0F) * 255 + 0.499F) : 0];
  }

  ColorScale rescaled(float largest) const {
    ColorScale other = *this;
    other.largest_ = largest > 0 ? largest : 1;
    return other;
  }

 private:
  float largest_;
  Curve curve_;
  std::array<QRgb, 256> colors_{};
};

/// From -1, orange, through a neutral zero to 1, blue.
QColor signed_color(const Theme& theme, double share);
/// For a figure of one hue: its `own`, unless a palette was chosen. Text can be read on the first.
QColor shading_hue(const Theme& theme, const QColor& own);
QColor line_hue(const Theme& theme);

/// Black or white, whichever reads better on `background`.
QColor ink_on(const QColor& background);

}  // namespace residua::ui
