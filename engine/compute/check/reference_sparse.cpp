#include "engine/compute/check/reference_sparse.h"

#include <algorithm>
#include <vector>

namespace residua::check {

void by_definition(const ops::Sparsify& op) {
  const Index width = op.x.cols / op.groups;
  for (Index row = 0; row < op.x.rows; ++row) {
    const std::vector<double> x(op.x.row(row), op.x.row(row) + op.x.cols);
    for (Index col = 0; col < op.x.cols; ++col) {
      Index ahead = 0;
      for (Index other = col / width * width; other < (col / width + 1) * width; ++other)
        ahead += x[other] > x[col] || (x[other] == x[col] && other < col) ? 1 : 0;
      const bool is_kept =
          (op.k == 0 || ahead < op.k) && (!op.thresholds || x[col] > op.thresholds.row(0)[col]);
      const double value =
          x[col] * (op.gain ? op.gain.row(0)[col] : 1) + (op.bias ? op.bias.row(0)[col] : 0);
      op.x.row(row)[col] = is_kept ? static_cast<float>(std::max(value, 0.0)) : 0;
    }
  }
}

void by_definition(const ops::SparseProduct& op) {
  for (Index row = 0; row < op.out.rows; ++row) {
    for (Index col = 0; col < op.out.cols; ++col) {
      double total = op.accumulate ? op.out.row(row)[col] : 0;
      for (Index i = op.pattern.starts[row]; i < op.pattern.starts[row + 1]; ++i)
        total += double{op.values[i]} * op.b.row(op.pattern.columns[i])[col];
      op.out.row(row)[col] = static_cast<float>(total);
    }
  }
}

void by_definition(const ops::SampledProduct& op) {
  for (Index row = 0; row < op.a.rows; ++row) {
    for (Index i = op.pattern.starts[row]; i < op.pattern.starts[row + 1]; ++i) {
      double total = 0;
      for (Index col = 0; col < op.a.cols; ++col)
        total += double{op.a.row(row)[col]} * op.b.row(op.pattern.columns[i])[col];
      op.values[i] = static_cast<float>(total);
    }
  }
}

}  // namespace residua::check
