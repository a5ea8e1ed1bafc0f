#include "engine/compute/sparse_ops.h"

#include <algorithm>

#include "engine/core/error.h"

namespace residua::ops {
namespace {

bool has_float_rows(const ConstMatrixRef& x, Index cols) {
  return x.cols == cols && x.type == DType::F32 && x.col_stride == 1;
}

bool has_shape(const SparsePattern& pattern, Index rows, Index cols, std::size_t entries) {
  return std::ssize(pattern.starts) == rows + 1 && pattern.starts.front() == 0 &&
         std::ranges::is_sorted(pattern.starts) &&
         pattern.starts.back() == std::ssize(pattern.columns) &&
         pattern.columns.size() == entries &&
         std::ranges::all_of(pattern.columns, [&](Index col) { return col >= 0 && col < cols; });
}

}  // namespace

void validate(const Sparsify& op) {
  for (const ConstMatrixRef& row : {op.thresholds, op.gain, op.bias})
    expect(!row || (row.rows == 1 && has_float_rows(row, op.x.cols)),
           "Sparsify: a threshold, a gain and a bias for each column");
  expect(op.groups > 0 && op.x.cols % op.groups == 0 && op.k >= 0 && op.k * op.groups <= op.x.cols,
         "Sparsify: equal groups, each with at least k columns");
}

void validate(const SparseProduct& op) {
  expect(has_shape(op.pattern, op.out.rows, op.b.rows, op.values.size()) &&
             has_float_rows(op.b, op.out.cols),
         "SparseProduct: the factors fit each other and the result");
}

void validate(const SampledProduct& op) {
  expect(has_shape(op.pattern, op.a.rows, op.b.rows, op.values.size()) &&
             has_float_rows(op.a, op.b.cols) && has_float_rows(op.b, op.a.cols),
         "SampledProduct: the pattern lies inside the product");
}

}  // namespace residua::ops
