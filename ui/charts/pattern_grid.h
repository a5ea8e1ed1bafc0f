#pragma once

#include "ui/charts/color_scale.h"
#include "ui/charts/figure.h"
#include "ui/figures/labelled_run.h"

namespace residua::ui {

/// A thumbnail of every head's pattern. `patterns` holds all heads, layer by layer.
FigurePtr pattern_grid(const PatternsPtr& patterns, ColorScale::Curve curve);

}  // namespace residua::ui
