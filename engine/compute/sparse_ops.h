#pragma once

#include "engine/compute/ops.h"

/// The operations of the seam that dictionaries use.
namespace residua::ops {

/// Turns a dictionary's pre-activations into its features, in place. An entry is kept if it is
/// above its column's threshold, and among the `k` largest of its group, with ties to the lower
/// column. What is kept becomes relu(x gain + bias), and the rest becomes zero.
struct Sparsify {
  MatrixRef x;
  ConstMatrixRef thresholds;  ///< One row, as are `gain` and `bias`.
  ConstMatrixRef gain;
  ConstMatrixRef bias;
  Index k = 0;       ///< Zero for any number.
  Index groups = 1;  ///< Equal groups of neighbouring columns.
};

/// Where a sparse matrix has entries, row by row: those of row i are `starts[i]` up to
/// `starts[i + 1]`.
struct SparsePattern {
  std::span<const std::int32_t> starts;
  std::span<const std::int32_t> columns;
};

/// out = s b (+ out), for a sparse matrix s. Each row is summed in the order of its entries.
struct SparseProduct {
  SparsePattern pattern;
  std::span<const float> values;
  ConstMatrixRef b;
  MatrixRef out;
  bool accumulate = false;
};

/// The entries of a bᵀ that the pattern names.
struct SampledProduct {
  SparsePattern pattern;
  ConstMatrixRef a;
  ConstMatrixRef b;
  std::span<float> values;
};

void validate(const Sparsify& op);
void validate(const SparseProduct& op);
void validate(const SampledProduct& op);

}  // namespace residua::ops
