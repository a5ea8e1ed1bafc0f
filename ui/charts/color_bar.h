#pragma once

#include "ui/charts/axes.h"
#include "ui/charts/color_scale.h"

namespace residua::ui {

/// The key to a colour scale: an upright bar, with its ticks and its title to the right.
struct ColorBar {
  QString title;
  double limit = 1;
  ColorScale::Curve curve = ColorScale::Curve::Linear;
  /// Above zero, the bar runs from -`limit`, at this strength of the signed colours.
  double signed_strength = 0;

  /// The width that it takes beside the data, with the gap before it.
  double room(const Frame& frame) const;
  /// To the right of `data`, and as tall as that within limits. Nothing if the frame shows no bar.
  void paint(QPainter& painter, const Frame& frame, const QRectF& data) const;
};

}  // namespace residua::ui
