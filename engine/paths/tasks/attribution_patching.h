#pragma once

#include "engine/model/tape.h"
#include "engine/paths/tasks/sweep.h"

namespace residua {

/// The metric's gradient on the runs that a row's cells change. A cell's estimate is the metric
/// plus that gradient times the change that the cell's own plan would make.
class RowGradients {
 public:
  RowGradients(const RowRuns& row, const RowCells& sequences, const Task& task);

  /// Of the runs with no cell changed.
  float metric() const { return metric_; }
  /// NaN where a cell is undefined.
  std::vector<float> estimate(std::span<const Index> cells) const;

 private:
  /// A change to an activation, and the gradient there.
  using Term = std::pair<Tensor, MatrixRef>;

  void go_back(const Tensor& d_finals, const Task& task);
  std::vector<Term> terms_of(const RowPlan& plan, const Tape::Row& row) const;

  const RowCells& sequences_;
  Backend& backend_;
  Tape tape_;
  float metric_ = 0;
  std::map<Site, Tensor> d_sites_;
  std::map<Index, AttentionInputs> d_heads_;
  std::map<std::string, Tensor> d_receivers_;  // by name
};

}  // namespace residua
