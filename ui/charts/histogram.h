#pragma once

#include "engine/units/index/index.h"
#include "ui/charts/figure.h"

namespace residua::ui {

/// Tokens by activation, both on logarithmic scales. What is far smaller than the unit's extremes
/// shares one grey bar.
FigurePtr activation_histogram(Caption caption, const UnitReport& report, bool is_signed);

}  // namespace residua::ui
