#pragma once

#include "ui/charts/head_grid.h"

namespace residua::ui {

struct PatternThumbnails {
  std::vector<PatternCells> heads;  ///< All of them, layer by layer.
  Index block = 1;                  ///< Tokens to a cell, along each axis.
  bool weighted = false;            ///< Each head then has a scale of its own.
};

/// A thumbnail of every head's pattern.
FigurePtr pattern_grid_chart(Caption caption, GridStyle style, PatternThumbnails patterns);

}  // namespace residua::ui
