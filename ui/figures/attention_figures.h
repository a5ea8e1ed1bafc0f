#pragma once

#include "ui/figures/text_figures.h"

namespace residua::ui {

/// A thumbnail of every head's pattern. `patterns` holds all heads, layer by layer.
FigurePtr pattern_grid(const PatternsPtr& patterns, ColorScale::Curve curve);

/// One head's whole pattern, with token axes. `index` is into `patterns->heads`.
FigurePtr pattern_heatmap(const PatternsPtr& patterns, Index index, ColorScale::Curve curve);

struct AttentionText {
  enum class Direction {
    Outgoing,  ///< Where the focus looks.
    Incoming,  ///< Who looks at the focus.
  };

  Index focus = 0;
  Direction direction = Direction::Outgoing;
  std::optional<HeadId> isolated;  ///< Shown alone, in the colour that it has among the rest.
  ColorScale::Curve curve = ColorScale::Curve::Linear;
  std::vector<Index> colors;  ///< Of `Theme::series`, for each head. By default they go in turn.
};

/// The prompt shaded by one token's attention. Each of the heads has a band in its own colour.
FigurePtr attention_text(const TokenFlowPtr& flow, const PatternsPtr& patterns,
                         const AttentionText& view);

}  // namespace residua::ui
