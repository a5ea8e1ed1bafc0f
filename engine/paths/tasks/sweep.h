#pragma once

#include "engine/paths/tasks/task_runner.h"

namespace residua {

/// The metric on each row, with one cell after another changed.
struct Sweep {
  Measurement measured;
  RowTable values;  ///< A column for each cell. NaN where a cell is undefined.
  /// For each cell, whether its values are still attribution patching's. Empty if none are.
  std::vector<bool> estimated;

  bool is_estimate(Index cell) const { return !estimated.empty() && estimated[cell]; }
};

/// Attribution patching estimates every cell of a sweep from one gradient of the metric.
enum class Estimates {
  None,
  First,  ///< Exact values then replace them, from the largest cell down.
  Only,
};

/// One cell's change to one sequence.
struct Rerun {
  RowPlan plan;              ///< With no ids, if the cell changes nothing.
  std::vector<Matrix> held;  ///< What the plan's edits refer to.
  bool is_defined = true;
};

/// A plan that starts at this layer and position, on the stream, keys and values of `base`.
Rerun rerun_from(const Trace& base, Index layer, Index position);

/// What a sweep does to one sequence. Each cell is a short run that starts where its change does.
class SequenceCells {
 public:
  SequenceCells() = default;
  SequenceCells(const SequenceCells&) = delete;
  SequenceCells& operator=(const SequenceCells&) = delete;
  virtual ~SequenceCells() = default;

  /// The run that the cells change.
  virtual const PromptRun& base() const = 0;
  /// About how many positions a cell runs, which decides how many cells share a pass.
  virtual Index usual_length() const = 0;
  /// `cells` are in ascending order.
  virtual std::vector<Rerun> make(std::span<const Index> cells) const = 0;
  /// The readers that a cell may give a stream of their own.
  virtual std::vector<Component> receivers() const { return {}; }
  /// Whether that stream takes the place of the live one, and is not added to it.
  virtual bool replaces_streams() const { return false; }
};

/// One for each of a row's sequences.
using RowCells = std::vector<std::unique_ptr<SequenceCells>>;
using CellMaker =
    std::function<std::unique_ptr<SequenceCells>(const RowRuns&, const SequenceRuns&)>;
using ShowSweep = std::function<void(const Sweep&)>;

/// `on_partial` sees the result as it fills in. Estimates need base runs that nothing has changed.
Sweep run_sweep(TaskRunner& runner, Index cells, const CellMaker& make, const char* stage,
                const Task& task, const ShowSweep& on_partial,
                Estimates estimates = Estimates::None);

/// What a sweep can do of what is `wanted`, if its cells change the clean run. There the KL
/// divergence has a gradient of zero. Throws if only estimates are wanted and there can be none.
Estimates estimates_on_clean_runs(Estimates wanted, const Experiment& experiment);

/// The first position at which the prompts differ; their length, if there is none.
Index first_difference(const PromptPair& pair);

}  // namespace residua
