#include <algorithm>

#include "engine/compute/cpu/kernels.h"
#include "engine/compute/cpu/multiply.h"
#include "engine/compute/cpu/simd.h"
#include "engine/compute/parallel.h"

namespace residua::cpu {
namespace {

// One head of one sequence.
class HeadGradient {
 public:
  HeadGradient(const ops::AttentionGradient& op, const ops::AttentionGradientRow& row, Index head)
      : op_(op), row_(row), head_(head), start_(row.k.rows - row.q.rows) {}

  void run() const {
    constexpr Index kQueries = 32;
    // Last first: it sees every key, so it can write what the others add to.
    for (Index end = row_.q.rows; end > 0; end -= kQueries)
      run_queries(std::max<Index>(end - kQueries, 0), end);
  }

 private:
  void run_queries(Index first, Index end) const {
    const Index count = end - first;
    const Index d = op_.d_head;
    const auto queries = [&](const auto& x) { return x.block(first, head_ * d, count, d); };
    const auto keys = [&](const ConstMatrixRef& x) {
      return x.block(0, head_ / (row_.q.cols / x.cols) * d, start_ + end, d);
    };
    const MatrixRef scratch = thread_scratch(2 * count + 1, start_ + end);
    const MatrixRef pattern = scratch.row_range(0, count);
    const MatrixRef d_scores = scratch.row_range(count, count);
    multiply({queries(row_.q), keys(row_.k).transposed(), pattern, op_.scale, false});
    if (row_.d_q) multiply({queries(row_.d_z), keys(row_.v).transposed(), d_scores, 1, false});
    for (Index i = 0; i < count; ++i)
      weigh(first + i, pattern.row(i), d_scores.row(i), scratch.row_range(2 * count, 1));

    const auto to_own_keys = [&](const ConstMatrixRef& weights, const ConstMatrixRef& x,
                                 const MatrixRef& out, float scale) {
      multiply({weights.col_range(start_, end).transposed(), queries(x),
                out.block(0, head_ * d, end, d), scale, end < row_.q.rows});
    };
    to_own_keys(pattern, row_.d_z, row_.d_v, 1);
    if (!row_.d_q) return;
    multiply({d_scores, keys(row_.k), queries(row_.d_q), op_.scale, false});
    to_own_keys(d_scores, row_.q, row_.d_k, op_.scale);
  }

  // Turns one query's scores into its pattern, and the pattern's gradient into that of the scores
  // before their cap.
  void weigh(Index query, float* pattern, float* d, const MatrixRef& uncapped) const {
    const Simd& vectors = simd();
    const Index keys = uncapped.cols;
    const Index end = start_ + query + 1;
    const Index first = op_.window > 0 ? std::max<Index>(end - op_.window, 0) : 0;
    if (op_.cap > 0) {
      std::copy_n(pattern, keys, uncapped.data);
      vectors.activate(ops::Activation::SoftCap, op_.cap, pattern, pattern, keys);
    }
    vectors.softmax(pattern + first, pattern + first, end - first);
    std::fill(pattern, pattern + first, 0.0F);
    std::fill(pattern + end, pattern + keys, 0.0F);
    if (!row_.d_q) return;
    const auto keep_in = [&](const MatrixRef& stacked) {
      if (!stacked) return;
      float* const out = stacked.row(head_ * row_.q.rows + query);
      std::fill_n(out, stacked.cols, 0.0F);
      std::copy(d + first, d + end, out + first);
    };
    keep_in(row_.d_pattern);
    vectors.softmax_gradient(pattern, d, keys);
    keep_in(row_.d_scores);
    if (op_.cap > 0)
      vectors.activate_gradient(ops::Activation::SoftCap, op_.cap, false, uncapped.data, d, keys);
  }

  const ops::AttentionGradient& op_;
  const ops::AttentionGradientRow& row_;
  Index head_;
  Index start_;
};

}  // namespace

void attention_gradient(const ops::AttentionGradient& op, int threads) {
  if (op.rows.empty()) return;
  const Index heads = op.rows.front().q.cols / op.d_head;
  parallel_for(std::ssize(op.rows) * heads, threads,
               [&](Index job) { HeadGradient(op, op.rows[job / heads], job % heads).run(); });
}

}  // namespace residua::cpu
