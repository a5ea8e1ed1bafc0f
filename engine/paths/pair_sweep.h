#pragma once

#include "engine/paths/patching.h"
#include "engine/paths/trace.h"

namespace residua {

/// One pair's cells. Each is a row that starts at the patched layer and at the first position that
/// can change, on the corrupt run's keys and values; only what the metric needs is unembedded.
class PairSweep {
 public:
  PairSweep(const std::shared_ptr<const Model>& model, const PatchRequest& request,
            const PromptPair& pair, const Task& task);

  float clean() const { return clean_metric_; }
  float corrupt() const { return corrupt_metric_; }

  /// The patched metric of one batch of cells, from `first` and before `end`.
  std::vector<float> run(Index first, Index end, const Task& task) const;

 private:
  struct Cell;

  Cell cell_at(Index index) const;
  RowPlan row_from(Index layer, Index position) const;
  Cell path_from(HeadId sender) const;
  /// `finals` has the rows that the metric reads, of one run after another.
  std::vector<float> metric_of(const ConstMatrixRef& finals) const;

  const Model& model_;
  const Architecture& a_;
  const PatchRequest& request_;
  const PromptPair& pair_;
  FoldedModel weights_;
  Index length_;
  Index first_difference_;
  Span read_;
  std::vector<TokenId> targets_;
  std::vector<PromptRun> runs_;  // clean, corrupt
  std::vector<Trace> traces_;
  Matrix first_residual_;
  float clean_metric_ = 0;
  float corrupt_metric_ = 0;
};

}  // namespace residua
