#include <algorithm>
#include <vector>

#include "engine/compute/cpu/for_each_row.h"
#include "engine/compute/cpu/kernels.h"

namespace residua::cpu {
namespace {

float feature_at(const ops::Sparsify& op, Index col, float x) {
  if (op.thresholds && !(x > op.thresholds.row(0)[col])) return 0;
  if (op.gain) x *= op.gain.row(0)[col];
  if (op.bias) x += op.bias.row(0)[col];
  return x < 0 ? 0 : x;
}

void keep_largest(const ops::Sparsify& op, const Simd& vectors, float* row) {
  thread_local std::vector<std::int32_t> top;
  top.resize(op.k);
  float* const kept = thread_scratch(1, op.k).data;
  const Index width = op.x.cols / op.groups;
  for (Index first = 0; first < op.x.cols; first += width) {
    select_top(vectors, row + first, width, top);
    for (Index i = 0; i < op.k; ++i) kept[i] = feature_at(op, first + top[i], row[first + top[i]]);
    std::fill_n(row + first, width, 0.0F);
    for (Index i = 0; i < op.k; ++i) row[first + top[i]] = kept[i];
  }
}

Index cost_of_sparse_row(const ops::SparsePattern& pattern, Index width) {
  return width * (1 + std::ssize(pattern.columns) / std::ssize(pattern.starts));
}

}  // namespace

void sparsify(const ops::Sparsify& op, int threads) {
  const Index n = op.x.cols;
  for_each_row(op.x.rows, n, threads, [&](const Simd& vectors, Index row) {
    float* const x = op.x.row(row);
    if (op.k > 0) return keep_largest(op, vectors, x);
    if (!op.thresholds && !op.gain && !op.bias)
      return vectors.activate(ops::Activation::Relu, 0, x, x, n);
    for (Index col = 0; col < n; ++col) x[col] = feature_at(op, col, x[col]);
  });
}

void sparse_product(const ops::SparseProduct& op, int threads) {
  const std::span starts = op.pattern.starts;
  const std::span columns = op.pattern.columns;
  const Index n = op.out.cols;
  for_each_row(op.out.rows, cost_of_sparse_row(op.pattern, n), threads,
               [&](const Simd& vectors, Index row) {
                 if (!op.accumulate) std::fill_n(op.out.row(row), n, 0.0F);
                 for (Index i = starts[row]; i < starts[row + 1]; ++i)
                   vectors.combine(op.b.row(columns[i]), op.values[i], true, op.out.row(row), n);
               });
}

void sampled_product(const ops::SampledProduct& op, int threads) {
  const std::span starts = op.pattern.starts;
  const std::span columns = op.pattern.columns;
  for_each_row(op.a.rows, cost_of_sparse_row(op.pattern, op.a.cols), threads,
               [&](const Simd& vectors, Index row) {
                 for (Index i = starts[row]; i < starts[row + 1]; ++i)
                   op.values[i] = vectors.dot(op.a.row(row), op.b.row(columns[i]), op.a.cols);
               });
}

}  // namespace residua::cpu
