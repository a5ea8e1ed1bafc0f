#pragma once

#include "engine/paths/tasks/task_runner.h"

namespace residua {

/// The metric on each row, with one cell after another changed.
struct Sweep {
  Measurement measured;
  RowTable values;  ///< A column for each cell. NaN where a cell is undefined.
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
  virtual std::vector<Rerun> make(Index first, Index count) const = 0;
};

using CellMaker =
    std::function<std::unique_ptr<SequenceCells>(const RowRuns&, const SequenceRuns&)>;
using ShowSweep = std::function<void(const Sweep&)>;

/// `on_partial` sees the result as it fills in.
Sweep run_sweep(TaskRunner& runner, Index cells, const CellMaker& make, const char* stage,
                const Task& task, const ShowSweep& on_partial);

/// The first position at which the prompts differ; their length, if there is none.
Index first_difference(const PromptPair& pair);

}  // namespace residua
