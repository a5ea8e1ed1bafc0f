#pragma once

#include "ui/charts/record.h"

namespace residua::ui {

struct PanelArrangement {
  static constexpr Index kMostPanels = 26;

  Index columns = 2;
  /// Panels of one quantity then have one colour range, and those in one row have one bar.
  bool shares_bars = true;

  bool operator==(const PanelArrangement&) const = default;
};

/// "(a)" for the first.
QString panel_letter(Index panel);

/// Several figures as one, lettered (a), (b), (c) and with their axes aligned. Each panel keeps its
/// title, zoom, colours and annotation, and takes the size and the font of the whole. A figure that
/// has panels itself gives those. Throws if there are none, or too many.
FigurePtr panels_figure(Caption caption, const std::vector<FigureRecord>& panels,
                        PanelArrangement arrangement);

/// What a figure of panels is made of. There are none for any other figure.
std::pair<std::vector<FigureRecord>, PanelArrangement> panels_of(const Figure& figure);

}  // namespace residua::ui
