#pragma once

#include <numeric>
#include <vector>

#include "engine/compute/sparse_ops.h"

namespace residua::train {

/// A sparse matrix in the host's memory, row by row.
struct SparseRows {
  std::vector<std::int32_t> starts{0};
  std::vector<std::int32_t> columns;
  std::vector<float> values;

  ops::SparsePattern pattern() const { return {starts, columns}; }
  void add(Index column, float value) {
    columns.push_back(static_cast<std::int32_t>(column));
    values.push_back(value);
  }
  void end_row() { starts.push_back(static_cast<std::int32_t>(columns.size())); }

  /// `cols` is how many columns this has.
  SparseRows transposed(Index cols) const {
    SparseRows out{std::vector<std::int32_t>(cols + 1), columns, values};
    for (const std::int32_t column : columns) ++out.starts[column];
    std::partial_sum(out.starts.begin(), out.starts.end(), out.starts.begin());
    for (auto row = static_cast<std::int32_t>(starts.size()) - 2; row >= 0; --row) {
      for (std::int32_t i = starts[row + 1] - 1; i >= starts[row]; --i) {
        const std::int32_t place = --out.starts[columns[i]];
        out.columns[place] = row;
        out.values[place] = values[i];
      }
    }
    return out;
  }
};

}  // namespace residua::train
