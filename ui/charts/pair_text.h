#pragma once

#include "ui/charts/figure.h"

namespace residua::ui {

struct PairColumn {
  std::array<QString, 2> labels;  ///< The clean token's and the corrupt one's.
  bool differs = false;
};

/// Two rows of tokens, with the differences marked: as a fault, if they are `mismatched` in length.
FigurePtr pair_chart(Caption caption, std::vector<PairColumn> columns, bool mismatched);

}  // namespace residua::ui
