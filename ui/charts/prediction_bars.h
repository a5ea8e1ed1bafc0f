#pragma once

#include "ui/charts/figure.h"

namespace residua::ui {

struct PredictionRow {
  TokenId id = 0;
  float log_prob = 0;
  std::string text;
};

/// A bar for each token's probability. After the `ranked` rows comes that of the `actual` next
/// token, if it is not among them.
FigurePtr prediction_chart(Caption caption, std::vector<PredictionRow> rows, Index ranked,
                           std::optional<TokenId> actual);

}  // namespace residua::ui
