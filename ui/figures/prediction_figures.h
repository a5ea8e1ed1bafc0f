#pragma once

#include "ui/charts/figure.h"
#include "ui/figures/labelled_run.h"

namespace residua::ui {

constexpr Index kShownPredictions = 10;

/// The likeliest tokens after `position`, and the one that really came next.
FigurePtr prediction_bars(const RunPtr& run, Index position);

/// The loss on each token of the prompt.
FigurePtr token_loss_chart(const RunPtr& run);

}  // namespace residua::ui
