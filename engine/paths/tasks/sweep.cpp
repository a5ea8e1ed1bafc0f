#include "engine/paths/tasks/sweep.h"

#include <algorithm>

#include "engine/model/forward.h"

namespace residua {
namespace {

// Enough for products to run near their best, and few enough for a map to fill in by steps.
constexpr Index kRerunTokens = 800;

// What the metric reads of each rerun, one after another.
Matrix finals_after(std::vector<Rerun>& reruns, const PromptRun& base, Span read,
                    const Task& task) {
  const Model& model = *base.model;
  Backend& backend = *model.backend;
  const Tensor finals = backend.tensor(std::ssize(reruns) * read.count, model.architecture.d_model);
  std::vector<RowPlan> plans;
  for (Index i = 0; i < std::ssize(reruns); ++i) {
    // A rerun that starts after some of the positions that are read leaves them as they were.
    const MatrixRef own = finals.row_range(i * read.count, read.count);
    backend.run(ops::Combine{finals_of(base, read), own});
    if (reruns[i].plan.ids.empty()) continue;
    RowPlan& plan = plans.emplace_back(std::move(reruns[i].plan));
    const Index count = plan.final_positions = std::min(read.count, std::ssize(plan.ids));
    plan.keep.push_back({{SiteKind::UnembedIn}, [=, &backend](const ConstMatrixRef& x) {
                           backend.run(ops::Combine{x.row_range(x.rows - count, count),
                                                    own.row_range(read.count - count, count)});
                         }});
  }
  forward(model, plans, task);
  return Matrix::of(backend, finals);
}

}  // namespace

Rerun rerun_from(const Trace& base, Index layer, Index position) {
  const PromptRun& run = base.run();
  const Matrix stream = base.residual(layer, {position, run.length() - position});
  RowPlan plan{.ids = {run.prompt.ids.begin() + position, run.prompt.ids.end()},
               .start_layer = layer,
               .start_residual = stream};
  for (const AttentionInputs& in : position > 0 ? run.attention : decltype(run.attention)())
    plan.prefix.push_back({{}, {in.k.row_range(0, position)}, {in.v.row_range(0, position)}});
  return {std::move(plan), {stream}};
}

Index first_difference(const PromptPair& pair) {
  return std::ranges::mismatch(pair.clean.ids, pair.corrupt.ids).in1 - pair.clean.ids.begin();
}

Sweep run_sweep(TaskRunner& runner, Index cells, const CellMaker& make, const char* stage,
                const Task& task, const ShowSweep& on_partial) {
  const Index rows = runner.measurement().size();
  Sweep out{.values = RowTable(rows, cells)};
  const Task quiet{.stop = task.stop, .yield = task.yield};
  runner.run(stage, quiet, [&](const RowRuns& row) {
    out.measured = runner.measurement();
    // A row counts as done only once its last cell is.
    const Index before = --out.measured.rows_done;
    std::vector<std::unique_ptr<SequenceCells>> sequences;
    sequences.reserve(row.sequences.size());
    for (const SequenceRuns& each : row.sequences) sequences.push_back(make(row, each));
    const Index most =
        std::max<Index>(kRerunTokens / std::max<Index>(sequences[0]->usual_length(), 1), 1);
    const Index step = ceil_div(cells, ceil_div(cells, most));
    for (Index first = 0; first < cells; first += step) {
      if (on_partial) on_partial(out);
      task.report({stage, before * cells + first, rows * cells});
      std::vector<Rerun> reruns;
      std::vector<Matrix> finals;
      for (std::size_t n = 0; n < sequences.size(); ++n) {
        reruns = sequences[n]->make(first, std::min(step, cells - first));
        finals.push_back(finals_after(reruns, sequences[n]->base(), row.sequences[n].read, quiet));
      }
      const std::vector<Score> scores = row.scorer.score(finals);
      for (Index i = 0; i < std::ssize(scores); ++i) {
        if (reruns[i].is_defined) out.values.at(row.index, first + i) = scores[i].value;
      }
    }
  });
  out.measured = runner.measurement();
  return out;
}

}  // namespace residua
