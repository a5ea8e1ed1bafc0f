#include <cmath>
#include <vector>

#include "engine/compute/cpu/for_each_row.h"
#include "engine/compute/cpu/kernels.h"

namespace residua::cpu {
namespace {

// Returns one over the scale.
float standardize_row(const Simd& vectors, const float* x, bool centres, float epsilon, float* unit,
                      Index n) {
  const auto count = static_cast<float>(n);
  const float mean = centres ? vectors.sum(x, n) / count : 0;
  const float factor = 1 / std::sqrt(vectors.sum_squares(x, mean, n) / count + epsilon);
  vectors.standardize(x, mean, factor, unit, n);
  return factor;
}

// `sums` has the gain's gradient and then the bias's, or is null.
void normalize_block_gradient(const ops::NormalizeGradient& op, Index row, Index block,
                              const float* gain, float* sums) {
  const Simd& vectors = simd();
  const Index n = op.x.cols / op.blocks;
  const Index col = block * n;
  const bool centres = op.kind == ops::NormKind::Layer;
  float* const unit = thread_scratch(2, n).data;
  float* const shares = unit + n;
  const float* x = op.x.row(row) + col;
  float* const d_x = op.d_x.row(row) + col;
  if (op.after_solu) {
    vectors.softmax(x, shares, n);
    std::copy_n(x, n, unit);
    vectors.multiply(shares, unit, n);
  }
  const float factor =
      op.scale ? 1 / *op.scale.row(row * op.blocks + block)
               : standardize_row(vectors, op.after_solu ? unit : x, centres, op.epsilon, unit, n);
  const float d_scale = vectors.norm_gradient(
      {op.scale ? x : unit, op.d_out.row(row) + col, gain + col, factor, centres, op.frozen,
       op.accumulate, d_x, sums != nullptr ? sums + col : nullptr,
       sums != nullptr ? sums + op.x.cols + col : nullptr},
      n);
  if (op.d_scale) *op.d_scale.row(row * op.blocks + block) = d_scale;
  if (op.after_solu) vectors.solu_gradient(x, shares, d_x, n);
}

}  // namespace

void solu_norm(const ops::SoluNorm& op, int threads) {
  const Index n = op.x.cols / op.blocks;
  for_each_row(op.x.rows, 4 * op.x.cols, threads, [&](const Simd& vectors, Index row) {
    float* const shares = thread_scratch(1, n).data;
    for (Index col = 0; col < op.x.cols; col += n) {
      vectors.softmax(op.x.row(row) + col, shares, n);
      vectors.multiply(op.x.row(row) + col, shares, n);
      standardize_row(vectors, shares, true, op.epsilon, op.out.row(row) + col, n);
    }
    if (op.gain) vectors.multiply(op.gain.row(0), op.out.row(row), op.x.cols);
    if (op.bias) vectors.combine(op.bias.row(0), 1, true, op.out.row(row), op.x.cols);
  });
}

void normalize_gradient(const ops::NormalizeGradient& op, int threads) {
  // The parts are the same however many threads there are, and so is the order of their sums.
  constexpr Index kParts = 32;
  const Index cols = op.x.cols;
  const Index each = ceil_div(op.x.rows, kParts);
  const std::vector<float> ones(op.gain ? 0 : cols, 1);
  std::vector<float> sums(op.d_gain || op.d_bias ? kParts * 2 * cols : 0);
  parallel_for(kParts, threads, [&](Index part) {
    for (Index row = part * each; row < std::min((part + 1) * each, op.x.rows); ++row) {
      for (Index block = 0; block < op.blocks; ++block)
        normalize_block_gradient(op, row, block, op.gain ? op.gain.row(0) : ones.data(),
                                 sums.empty() ? nullptr : &sums[part * 2 * cols]);
    }
  });
  const Simd& vectors = simd();
  for (Index part = 0; part < kParts; ++part) {
    if (op.d_gain) vectors.combine(&sums[part * 2 * cols], 1, part > 0, op.d_gain.data, cols);
    if (op.d_bias)
      vectors.combine(&sums[part * 2 * cols + cols], 1, part > 0, op.d_bias.data, cols);
  }
}

void activate_gradient(const ops::ActivateGradient& op, int threads) {
  const Index n = op.x.cols;
  for_each_row(op.x.rows, 4 * n, threads, [&](const Simd& vectors, Index row) {
    const float* const x = op.x.row(row);
    float* const d = op.d.row(row);
    if (op.multiplier) {
      if (op.frozen) vectors.combine(d, 0.5F, false, d, n);
      vectors.activate(op.kind, op.cap, x, op.d_multiplier.row(row), n);
      vectors.multiply(d, op.d_multiplier.row(row), n);
      vectors.multiply(op.multiplier.row(row), d, n);
    }
    if (op.kind != ops::Activation::Solu)
      return vectors.activate_gradient(op.kind, op.cap, op.frozen, x, d, n);
    float* const shares = thread_scratch(1, n).data;
    vectors.softmax(x, shares, n);
    if (op.frozen) return vectors.multiply(shares, d, n);
    vectors.solu_gradient(x, shares, d, n);
  });
}

void block_products(const ops::BlockProducts& op, int threads) {
  const Index n = op.a.cols / op.out.cols;
  for_each_row(op.a.rows, op.a.cols, threads, [&](const Simd& vectors, Index row) {
    for (Index block = 0; block < op.out.cols; ++block)
      op.out.row(row)[block] = vectors.dot(op.a.row(row) + block * n, op.b.row(row) + block * n, n);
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
