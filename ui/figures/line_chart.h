#pragma once

#include <vector>

#include "ui/figures/figure.h"
#include "ui/figures/labelled_run.h"

namespace residua::ui {

struct LossSeries {
  std::vector<float> losses;  ///< Entry i is the loss on the token at position i + 1.
  /// If set, the points stand for its tokens, and select the position that predicts them.
  RunPtr run;
  std::optional<Index> marker;  ///< A position at which to draw a rule.
  QString marker_label;
};

/// The one place that uses QtCharts. Each painting builds a fresh chart, on the GUI thread.
FigurePtr loss_chart(Caption caption, LossSeries series);

}  // namespace residua::ui
