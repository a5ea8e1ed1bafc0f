#include "engine/paths/tasks/sweep.h"

#include <algorithm>
#include <numeric>

#include "engine/model/forward.h"
#include "engine/paths/tasks/attribution_patching.h"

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

// Gives a row's metric with some of the cells changed, as NaN where a cell is undefined.
using CellValues = std::function<std::vector<float>(std::span<const Index> cells)>;

CellValues exact_values(const RowRuns& row, const RowCells& sequences, const Task& task) {
  return [&](std::span<const Index> cells) {
    std::vector<Rerun> reruns;
    std::vector<Matrix> finals;
    for (std::size_t n = 0; n < sequences.size(); ++n) {
      reruns = sequences[n]->make(cells);
      finals.push_back(finals_after(reruns, sequences[n]->base(), row.sequences[n].read, task));
    }
    std::vector<float> values;
    for (const Score& score : row.scorer.score(finals))
      values.push_back(reruns[values.size()].is_defined ? score.value : NAN);
    return values;
  };
}

class Sweeper {
 public:
  Sweeper(TaskRunner& runner, Index cells, const CellMaker& make, const Task& task,
          const ShowSweep& on_partial)
      : runner_(runner), make_(make), task_(task), on_partial_(on_partial), all_(cells) {
    std::iota(all_.begin(), all_.end(), 0);
    out_.values = RowTable(runner.measurement().size(), cells);
  }

  Sweep run(const char* stage, Estimates estimates) {
    if (estimates != Estimates::None) out_.estimated.assign(all_.size(), true);
    pass(all_, out_.values, out_.estimated.empty() ? stage : "Estimating from gradients");
    if (estimates == Estimates::First) replace_estimates(stage);
    return std::move(out_);
  }

 private:
  // Each round runs the rows' own prompts again, so there are few, and each is longer than the
  // last.
  void replace_estimates(const char* stage) {
    constexpr Index kFirstRound = 8;
    std::vector<float> sizes;
    sizes.reserve(all_.size());
    for (const Index cell : all_)
      sizes.push_back(average(differences(out_.values.column(cell), base_values_)).value);
    const std::vector<Index> order = largest_in_size(sizes, std::ssize(sizes));
    RowTable exact = out_.values;
    is_estimating_ = false;
    for (Index round = kFirstRound; cells_done_ < std::ssize(order); round *= 3) {
      const Index left = std::ssize(order) - cells_done_;
      const auto first = order.begin() + cells_done_;
      std::vector cells(first, first + (left < 2 * round ? left : round));
      std::ranges::sort(cells);
      pass(cells, exact, stage);
      out_.values = exact;
      for (const Index cell : cells) out_.estimated[cell] = false;
      cells_done_ += std::ssize(cells);
    }
    out_.estimated.clear();
  }

  // Fills in these cells of `values`, row by row.
  void pass(std::span<const Index> cells, RowTable& values, const char* stage) {
    const bool is_shown = &values == &out_.values;
    const Index rows = values.rows();
    const Task quiet{.stop = task_.stop, .yield = task_.yield};
    if (!is_shown && on_partial_) on_partial_(out_);
    runner_.run(stage, quiet, [&](const RowRuns& row) {
      // A row counts as done only once its last cell is.
      const Index before = runner_.measurement().rows_done - 1;
      if (is_shown) {
        out_.measured = runner_.measurement();
        out_.measured.rows_done = before;
      }
      RowCells sequences;
      for (const SequenceRuns& each : row.sequences) sequences.push_back(make_(row, each));
      std::optional<RowGradients> gradients;
      CellValues values_of = exact_values(row, sequences, quiet);
      if (is_estimating_ && !out_.estimated.empty()) {
        base_values_[row.index] = gradients.emplace(row, sequences, quiet).metric();
        values_of = [&](std::span<const Index> some) { return gradients->estimate(some); };
      }
      const Index count = std::ssize(cells);
      const Index most =
          std::max<Index>(kRerunTokens / std::max<Index>(sequences[0]->usual_length(), 1), 1);
      const Index step = ceil_div(count, ceil_div(count, most));
      for (Index first = 0; first < count; first += step) {
        if (on_partial_) on_partial_(out_);
        task_.report({stage, cells_done_ * rows + before * count + first, rows * std::ssize(all_)});
        const std::span some = cells.subspan(first, std::min(step, count - first));
        const std::vector<float> own = values_of(some);
        for (std::size_t i = 0; i < some.size(); ++i) values.at(row.index, some[i]) = own[i];
      }
    });
    out_.measured = runner_.measurement();
  }

  TaskRunner& runner_;
  const CellMaker& make_;
  const Task& task_;
  const ShowSweep& on_partial_;
  std::vector<Index> all_;
  Sweep out_;
  std::vector<float> base_values_ = std::vector<float>(runner_.measurement().size());
  bool is_estimating_ = true;
  Index cells_done_ = 0;  // that exact values have replaced
};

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
                const Task& task, const ShowSweep& on_partial, Estimates estimates) {
  return Sweeper(runner, cells, make, task, on_partial).run(stage, estimates);
}

Estimates estimates_on_clean_runs(Estimates wanted, const Experiment& experiment) {
  const bool is_flat = experiment.task->metric == Metric::Kl;
  if (!is_flat && !experiment.is_changed()) return wanted;
  if (wanted != Estimates::Only) return Estimates::None;
  if (is_flat)
    throw Error(
        "The KL divergence has a gradient of zero on the clean run, so nothing can be estimated "
        "there",
        "Choose another metric, or compute the exact values");
  throw Error("There are no estimates under a circuit or interventions",
              "Compute the exact values");
}

}  // namespace residua
