#pragma once

#include "engine/paths/tasks/sweep.h"

namespace residua {

/// Some heads and MLPs that are ablated together.
using AblationCell = CircuitGroup;

/// Each head and MLP by itself, layer by layer.
std::vector<AblationCell> each_component(const Architecture& architecture, const PositionList& at);
/// Each member of a circuit by itself, and then each of its groups that has several.
std::vector<AblationCell> each_member_and_group(const TaskCircuit& circuit);

/// Ablates one cell after another, on top of the experiment's own changes and in the same way as
/// all outside its circuit.
Sweep ablate_in_turn(const Experiment& experiment, const std::vector<AblationCell>& cells,
                     const Task& task = {}, const ShowSweep& on_partial = {},
                     Estimates estimates = Estimates::None);

/// For each row, how far ablating the cell moves the metric.
inline std::vector<float> changes_by(const Sweep& sweep, Index cell) {
  return differences(sweep.values.column(cell), sweep.measured.after);
}

/// For each row, the part of the metric that is lost when the cell is ablated.
inline std::vector<float> losses_by(const Sweep& sweep, Index cell) {
  return differences(sweep.measured.after, sweep.values.column(cell));
}

}  // namespace residua
