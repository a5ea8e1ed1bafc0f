#pragma once

#include "ui/charts/figure.h"
#include "ui/charts/matrix_layout.h"

namespace residua::ui {

struct SignedHeatmap {
  HeatmapAxis rows;
  HeatmapAxis cols;
  std::vector<float> values;  ///< Row by row. NaN is left blank.
  Wording quantity;
  /// The share of cells that the colour scale covers, so that a few need not swamp the rest.
  double coverage = 1;
  /// If not empty, one for each cell; cells with none are crossed.
  std::vector<Index> counts;
  /// If set, a cell stands for this, and `cell_of` finds it again.
  std::function<Target(Index row, Index col)> target_of;
  std::function<std::optional<Index>(const Target&)> cell_of;
  /// If not empty, one for each cell, drawn where it fits.
  std::vector<QString> texts;
  bool unit_range = false;       ///< The values run from 0 to 1, on the unsigned scale.
  bool stretches = false;        ///< To fill its frame.
  std::vector<float> errors;     ///< If not empty, the standard error of each cell's mean.
  std::vector<Index> named;      ///< Cells to name by their row and column, if the axes cannot.
  bool prints_values = false;    ///< In the cells, with their errors, as far as there is room.
  std::vector<Index> estimated;  ///< In order: the cells that are marked as estimates.
};

/// A matrix on a colour scale centred on zero.
FigurePtr signed_heatmap(Caption caption, SignedHeatmap map);

/// Rows are layers, and the first `n_heads` columns stand for their heads. With `opens_mlps`,
/// the column after them stands for their MLPs.
void link_to_heads(SignedHeatmap& map, Index n_heads, bool opens_mlps = false);

/// "0", "1", …
HeatmapAxis numbered_axis(const Wording& title, Index count);

}  // namespace residua::ui
