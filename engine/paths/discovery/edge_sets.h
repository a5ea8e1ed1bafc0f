#pragma once

#include "engine/paths/discovery/edge_space.h"
#include "engine/paths/tasks/sweep.h"

namespace residua {

/// For each edge of an `EdgeSpace`, whether it is in the set.
using EdgeSet = std::vector<bool>;

/// Runs each set of edges on the clean tokens. A reader gets the corrupt run's output on every edge
/// outside the set, and this run's own on those inside. The result has a cell for each set.
/// `known` spares the clean runs, if they have been measured.
Sweep run_edge_sets(const Model& model, const PromptTask& prompts, const std::vector<EdgeSet>& sets,
                    const Measurement* known = nullptr, const Task& task = {},
                    const ShowSweep& on_partial = {});

/// 0 if the metric with a cell's edges is that of the corrupt prompts, and 1 if that of the clean.
inline Mean faithfulness_of(const Sweep& sweep, Index cell) {
  return sweep.measured.share_of_gap(
      differences(sweep.values.column(cell), sweep.measured.corrupt));
}

/// Runs every edge but this one, which carries the corrupt run's output. The result has one cell.
Sweep patch_edge(const Model& model, const PromptTask& prompts, const StreamEdge& edge,
                 const Task& task = {}, const ShowSweep& on_partial = {});

}  // namespace residua
