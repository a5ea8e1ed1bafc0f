#pragma once

#include "engine/paths/tasks/measurement.h"
#include "engine/paths/tasks/prompt_task.h"
#include "engine/paths/tasks/scoring.h"

namespace residua {

/// Some rows of a task, laid end to end for runs that differ only from the prompts' first
/// difference on. The positions before that are run once, here, and every later run shares them.
class PairBatch {
 public:
  enum class Side { Clean, Corrupt };

  PairBatch(const Model& model, const PromptTask& prompts, Span rows, const Task& task);

  /// Cuts the rows into batches of at most `tokens` positions, or of one row. Throws for a pair
  /// that is the same.
  static std::vector<Span> split(const PromptTask& prompts, Index tokens);
  /// The positions that a row adds to a batch.
  static Index tokens_of(const PromptPair& row);

  Span rows() const { return rows_; }
  /// The positions of one run of all the rows.
  Index size() const { return std::ssize(positions_); }
  std::span<const std::int32_t> positions() const { return positions_; }
  /// For `copies` runs, one after another.
  std::vector<RowPlan> plans(Side side, Index copies = 1) const;
  /// The same, where the last layer may skip the positions that the metric does not read.
  std::vector<RowPlan> narrow_plans(Side side, Index copies = 1) const;

  // In these three, `finals` is `UnembedIn` for one run after another.

  /// Notes each row's metric. The KL divergence needs this first.
  void score_clean(const Tensor& finals, Measurement& measured);
  /// Each row's metric, on each of the runs.
  std::vector<std::vector<Score>> score(const Tensor& finals) const;
  /// Of the metric, summed over rows and runs.
  Tensor gradient(const Tensor& finals) const;

 private:
  struct Sequence {
    std::array<std::vector<TokenId>, 2> ids;  // by side
    std::vector<AttentionInputs> prefix;
    Span read;  // in the batch
  };

  struct Row {
    RowScorer scorer;
    std::vector<Sequence> sequences;
  };

  std::vector<Matrix> read_by(const Row& row, const Tensor& finals) const;

  Backend& backend_;
  Span rows_;
  std::vector<Row> own_;
  std::vector<std::int32_t> positions_;
};

/// One tape may hold this many runs of a batch that has the tokens below.
constexpr Index kRunsInEdgeBatch = 5;

/// How many tokens a batch of edges' runs should have, for the memory that is free. Throws, before
/// any work is done, if the longest row alone does not fit.
Index tokens_in_edge_batch(const Model& model, const PromptTask& prompts);

/// Calls `use` on one batch of the task's rows after another.
void for_each_pair_batch(const Model& model, const PromptTask& prompts, Index tokens,
                         const Task& task, const std::function<void(PairBatch&)>& use);

}  // namespace residua
