#pragma once

#include "ui/figures/figure_source.h"
#include "ui/saved/workspace_file.h"

namespace residua::ui {

// Drawing a workspace's pins and boards again, for the window and for the command line alike.

struct ChangedWeights : Error {
  ChangedWeights()
      : Error("The model's weights have changed since it was pinned",
              "Open its view to relink the model") {}
};

/// Runs the pin's request. The workspace may be a stranger's, but a request only draws, and writes
/// nothing. Throws `ChangedWeights`, unless changes are accepted.
FigurePtr draw_pin(const Pin& pin, FigureSource source, bool accepts_changes = false);

/// The pin's figure with its style and its view, as a panel or an export takes it.
FigureRecord record_of_pin(const Pin& pin, const FigurePtr& figure);
/// The reverse. Throws if the figure has no request to draw it again by.
Pin pin_of(const FigureRecord& record);

/// The board's figure, from a record for each of its pins, with the style to export it in.
FigureRecord arrange(const Board& board, const std::vector<FigureRecord>& panels);

}  // namespace residua::ui
