#pragma once

#include "ui/charts/head_grid.h"

namespace residua::ui {

/// The input of the later head at which a wire ends.
enum class WireKind { Q, K, V };

constexpr auto choices_of(WireKind) {
  return std::to_array<Choice<WireKind>>(
      {{WireKind::Q, "q", "Q"}, {WireKind::K, "k", "K"}, {WireKind::V, "v", "V"}});
}

struct Wire {
  WireKind kind = WireKind::K;
  HeadId from;
  HeadId to;
  float score = 0;
};

/// Heads coloured by `scores`, which run layer by layer, under `wires`, the strongest first.
FigurePtr wiring_chart(Caption caption, GridStyle style, std::vector<float> scores,
                       std::vector<Wire> wires);

}  // namespace residua::ui
