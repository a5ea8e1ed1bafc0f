#pragma once

#include "engine/paths/score_paths.h"
#include "engine/paths/tasks/task_runner.h"

/// The analyses of one prompt, over all the rows of a task. Each takes `on_partial`, which sees its
/// result as it fills in.
namespace residua {

template <class Result>
using OnPartial = std::function<void(const Result&)>;

/// The same breakdown, of each row.
struct RowBreakdowns {
  std::vector<Component> components;
  RowTable values;  ///< A column for each component, and a last one for the total.

  void set(Index row, Index rows, const Breakdown& breakdown);
  /// With their standard errors.
  Breakdown means() const;
};

struct TaskBreakdowns {
  Measurement measured;
  /// One; or for an attention score, the query side and then the key side.
  std::vector<RowBreakdowns> now;
  std::vector<RowBreakdowns> before;  ///< With no changes. Empty if the experiment makes none.
};

/// Direct logit attribution, of the answers' mean logit minus that of the others. An answer of
/// several tokens counts by its first. With `mlp`, only that MLP's part, by neuron.
TaskBreakdowns attribute_task(const Experiment& experiment, std::optional<Index> mlp = {},
                              const Task& task = {},
                              const OnPartial<TaskBreakdowns>& on_partial = {});

/// A `ScoreRequest` whose positions are given by name, or by number.
struct NamedScore {
  HeadId head;
  std::string query;
  std::string key;
  ScoreBaseline baseline = ScoreBaseline::Mean;
  std::string against;
};

TaskBreakdowns break_down_scores(const Experiment& experiment, const NamedScore& score,
                                 const Task& task = {},
                                 const OnPartial<TaskBreakdowns>& on_partial = {});

/// The task's metric if the model stopped early.
struct TaskLens {
  Measurement measured;
  RowTable now;     ///< A column for the embedding, and one for each layer.
  RowTable before;  ///< With no changes. Empty if the experiment makes none.
};

TaskLens lens_over_task(const Experiment& experiment, const Task& task = {},
                        const OnPartial<TaskLens>& on_partial = {});

struct TaskAttention {
  Measurement measured;
  RowTable heads;  ///< From the query to the key that were asked for, with a column for each head.
  std::vector<std::string> positions;  ///< The task's named ones, and those two.
  std::vector<RunningMean> between;    ///< [head][query][key], of `positions`.

  /// A key that comes after its query counts as getting no attention.
  Mean of(Index head, Index query, Index key) const {
    return between[(head * std::ssize(positions) + query) * std::ssize(positions) + key].mean();
  }
};

TaskAttention attention_over_task(const Experiment& experiment, const std::string& query,
                                  const std::string& key, const Task& task = {},
                                  const OnPartial<TaskAttention>& on_partial = {});

}  // namespace residua
