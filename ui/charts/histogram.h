#pragma once

#include "ui/charts/figure.h"

namespace residua::ui {

struct HistogramBar {
  float low = 0;
  float high = 0;
  Index tokens = 0;
  bool is_rest = false;  ///< It stands for all that is too small to have a bar, and is grey.
};

/// Tokens by activation, on a logarithmic scale. The bars have one width, whatever their ranges.
FigurePtr histogram_chart(Caption caption, std::vector<HistogramBar> bars);

}  // namespace residua::ui
