#pragma once

#include "ui/charts/color_scale.h"
#include "ui/charts/figure.h"
#include "ui/figures/labelled_run.h"

namespace residua::ui {

/// One head's whole pattern, with token axes. `index` is into `patterns->heads`.
FigurePtr pattern_heatmap(const PatternsPtr& patterns, Index index, ColorScale::Curve curve);

}  // namespace residua::ui
