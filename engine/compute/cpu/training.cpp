#include <cmath>
#include <vector>

#include "engine/compute/cpu/for_each_row.h"
#include "engine/compute/cpu/kernels.h"
#include "engine/compute/cpu/multiply.h"

namespace residua::cpu {
namespace {

// Returns one over the scale.
float standardize_row(const Simd& vectors, const float* x, float epsilon, float* unit, Index n) {
  const auto count = static_cast<float>(n);
  const float mean = vectors.sum(x, n) / count;
  const float factor = 1 / std::sqrt(vectors.sum_squares(x, mean, n) / count + epsilon);
  vectors.standardize(x, mean, factor, unit, n);
  return factor;
}

void head_gradient(const ops::AttentionGradient& op, Index first_row, Index col) {
  constexpr Index kQueries = 32;
  const Simd& vectors = simd();
  // Last first: it sees every key, so it can write what the others add to.
  for (Index end = op.length; end > 0; end -= kQueries) {
    const Index count = std::min(kQueries, end);
    const auto queries = [&](const auto& x) {
      return x.block(first_row + end - count, col, count, op.d_head);
    };
    const auto keys = [&](const auto& x) { return x.block(first_row, col, end, op.d_head); };
    const MatrixRef scratch = thread_scratch(2 * count, end);
    const MatrixRef pattern = scratch.row_range(0, count);
    const MatrixRef d_scores = scratch.row_range(count, count);
    multiply({queries(op.q), keys(op.k).transposed(), pattern, op.scale, false});
    multiply({queries(op.d_z), keys(op.v).transposed(), d_scores, 1, false});
    for (Index i = 0; i < count; ++i) {
      const Index seen = end - count + i + 1;
      vectors.softmax(pattern.row(i), pattern.row(i), seen);
      std::fill(pattern.row(i) + seen, pattern.row(i) + end, 0.0F);
      vectors.softmax_gradient(pattern.row(i), d_scores.row(i), end);
    }
    multiply({d_scores, keys(op.k), queries(op.d_q), op.scale, false});
    multiply({ConstMatrixRef(d_scores).transposed(), queries(op.q), keys(op.d_k), op.scale,
              end < op.length});
    multiply(
        {ConstMatrixRef(pattern).transposed(), queries(op.d_z), keys(op.d_v), 1, end < op.length});
  }
}

}  // namespace

void solu_norm(const ops::SoluNorm& op, int threads) {
  const Index n = op.x.cols / op.blocks;
  for_each_row(op.x.rows, 4 * op.x.cols, threads, [&](const Simd& vectors, Index row) {
    float* const shares = thread_scratch(1, n).data;
    for (Index col = 0; col < op.x.cols; col += n) {
      vectors.softmax(op.x.row(row) + col, shares, n);
      vectors.multiply(op.x.row(row) + col, shares, n);
      standardize_row(vectors, shares, op.epsilon, op.out.row(row) + col, n);
    }
    if (op.gain) vectors.multiply(op.gain.row(0), op.out.row(row), op.x.cols);
    if (op.bias) vectors.combine(op.bias.row(0), 1, true, op.out.row(row), op.x.cols);
  });
}

void normalize_gradient(const ops::NormalizeGradient& op, int threads) {
  // The parts are the same however many threads there are, and so is the order of their sums.
  constexpr Index kParts = 32;
  const Index cols = op.x.cols;
  const Index n = cols / std::max<Index>(op.solu_blocks, 1);
  const Index each = ceil_div(op.x.rows, kParts);
  std::vector<float> sums(kParts * 2 * cols);
  const Simd& vectors = simd();
  parallel_for(kParts, threads, [&](Index part) {
    float* const unit = thread_scratch(2, n).data;
    float* const shares = unit + n;
    float* const own = &sums[part * 2 * cols];
    for (Index row = part * each; row < std::min((part + 1) * each, op.x.rows); ++row) {
      for (Index col = 0; col < cols; col += n) {
        const float* x = op.x.row(row) + col;
        float* const d_x = op.d_x.row(row) + col;
        if (op.solu_blocks > 0) {
          vectors.softmax(x, shares, n);
          std::copy_n(x, n, unit);
          vectors.multiply(shares, unit, n);
        }
        const float factor =
            standardize_row(vectors, op.solu_blocks > 0 ? unit : x, op.epsilon, unit, n);
        vectors.norm_gradient({unit, op.d_out.row(row) + col, op.gain.row(0) + col, factor,
                               op.accumulate, d_x, own + col, own + cols + col},
                              n);
        if (op.solu_blocks > 0) vectors.solu_gradient(x, shares, d_x, n);
      }
    }
  });
  for (Index part = 0; part < kParts; ++part) {
    vectors.combine(&sums[part * 2 * cols], 1, part > 0, op.d_gain.data, cols);
    vectors.combine(&sums[part * 2 * cols + cols], 1, part > 0, op.d_bias.data, cols);
  }
}

void activate_gradient(const ops::ActivateGradient& op, int threads) {
  const Index n = op.x.cols;
  for_each_row(op.x.rows, 4 * n, threads, [&](const Simd& vectors, Index row) {
    if (op.kind == ops::Activation::Gelu)
      return vectors.gelu_gradient(op.x.row(row), op.d.row(row), n);
    float* const shares = thread_scratch(1, n).data;
    vectors.softmax(op.x.row(row), shares, n);
    vectors.solu_gradient(op.x.row(row), shares, op.d.row(row), n);
  });
}

void attention_gradient(const ops::AttentionGradient& op, int threads) {
  const Index heads = op.q.cols / op.d_head;
  parallel_for(op.q.rows / op.length * heads, threads, [&](Index job) {
    head_gradient(op, job / heads * op.length, job % heads * op.d_head);
  });
}

void loss_gradient(const ops::LossGradient& op, int threads) {
  const Index n = op.logits.cols;
  for_each_row(op.logits.rows, 4 * n, threads, [&](const Simd& vectors, Index row) {
    float* const x = op.logits.row(row);
    const float largest = vectors.max(x, n);
    const float behind = largest - x[op.targets[row]];
    const float total = vectors.exponentiate(x, largest, n);
    op.losses[row] = behind + std::log(total);
    vectors.combine(x, op.scale / total, false, x, n);
    x[op.targets[row]] -= op.scale;
  });
}

void scatter(const ops::Scatter& op, int threads) {
  for_each_row(op.table.rows, op.table.cols, threads, [&](const Simd&, Index row) {
    std::fill_n(op.table.row(row), op.table.cols, 0.0F);
  });
  const Simd& vectors = simd();
  for (Index row = 0; row < op.x.rows; ++row)
    vectors.combine(op.x.row(row), 1, true, op.table.row(op.indices[row]), op.x.cols);
}

void adamw(const ops::AdamW& op, int threads) {
  for_each_row(op.weights.rows, 2 * op.weights.cols, threads, [&](const Simd& vectors, Index row) {
    vectors.adamw(op.settings, op.gradient.row(row), op.weights.row(row), op.mean.row(row),
                  op.square.row(row), op.weights.cols);
  });
}

}  // namespace residua::cpu
