#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "engine/compute/cpu/for_each_row.h"
#include "engine/compute/cpu/kernels.h"

namespace residua::cpu {
namespace {

// Valid until the thread's next use of its scratch.
const float* float_row(const Simd& vectors, const ConstMatrixRef& x, Index row) {
  if (x.type == DType::F32 && x.col_stride == 1) return x.row(row);
  float* const wide = thread_scratch(1, x.cols).data;
  if (x.col_stride == 1) {
    vectors.widen(x.at(row, 0), x.type, wide, x.cols);
  } else if (x.type == DType::F32 && x.col_stride == 0) {
    std::fill_n(wide, x.cols, *x.row(row));
  } else if (x.type == DType::F32) {
    for (Index col = 0; col < x.cols; ++col) wide[col] = x.row(row)[col * x.col_stride];
  } else {
    for (Index col = 0; col < x.cols; ++col) vectors.widen(x.at(row, col), x.type, wide + col, 1);
  }
  return wide;
}

// Neighbouring rows of a transposed table share cache lines, so several are read together.
void gather_columns(const ops::Gather& op, int threads) {
  constexpr Index kTogether = 32;
  parallel_for(ceil_div(op.out.rows, kTogether), threads, [&](Index job) {
    const Index first = job * kTogether;
    const Index end = std::min(first + kTogether, op.out.rows);
    for (Index col = 0; col < op.out.cols; ++col) {
      const float* const source = op.table.row(0) + col * op.table.col_stride;
      for (Index row = first; row < end; ++row)
        op.out.row(row)[col] = op.scale * source[op.indices[row] * op.table.row_stride];
    }
  });
}

float mean_of(const Simd& vectors, const float* x, Index n) {
  return vectors.sum(x, n) / static_cast<float>(n);
}

}  // namespace

void select_top(const Simd& vectors, const float* x, Index n, std::span<std::int32_t> top) {
  const auto better = [x](std::int32_t a, std::int32_t b) {
    return x[a] > x[b] || (x[a] == x[b] && a < b);
  };
  // A heap with the worst of the best on top, which few later columns beat.
  const auto k = static_cast<std::int32_t>(top.size());
  for (std::int32_t col = 0; col < k; ++col) top[col] = col;
  std::ranges::make_heap(top, better);
  float worst = x[top.front()];
  constexpr std::int32_t kStretch = 256;
  for (std::int32_t col = k; col < n; ++col) {
    while (col % kStretch == 0 && col + kStretch < n && vectors.max(x + col, kStretch) <= worst)
      col += kStretch;
    if (!(x[col] > worst)) continue;
    std::ranges::pop_heap(top, better);
    top.back() = col;
    std::ranges::push_heap(top, better);
    worst = x[top.front()];
  }
  std::ranges::sort_heap(top, better);
}

void gather(const ops::Gather& op, int threads) {
  if (op.table.type == DType::F32 && op.table.col_stride != 1) return gather_columns(op, threads);
  for_each_row(op.out.rows, op.out.cols, threads, [&](const Simd& vectors, Index row) {
    const float* source = float_row(vectors, op.table, op.indices[row]);
    vectors.combine(source, op.scale, false, op.out.row(row), op.out.cols);
  });
}

void combine(const ops::Combine& op, int threads) {
  if (op.x.is_transposed() && op.x.row_stride == 1 && op.x.rows > 1) {
    constexpr Index kTogether = 64;
    return parallel_for(ceil_div(op.out.rows, kTogether), threads, [&](Index job) {
      const Index count = std::min(kTogether, op.out.rows - job * kTogether);
      combine_columns(op.x.row_range(job * kTogether, count), op.scale, op.accumulate,
                      op.out.row_range(job * kTogether, count));
    });
  }
  for_each_row(op.out.rows, op.out.cols, threads, [&](const Simd& vectors, Index row) {
    const float* source = float_row(vectors, op.x, row);
    vectors.combine(source, op.scale, op.accumulate, op.out.row(row), op.out.cols);
  });
}

void normalize(const ops::Normalize& op, int threads) {
  const Index n = op.x.cols;
  for_each_row(op.x.rows, n, threads, [&](const Simd& vectors, Index row) {
    const float* x = op.x.row(row);
    const float mean = op.kind == ops::NormKind::Layer ? mean_of(vectors, x, n) : 0;
    float scale = 1;
    if (op.scale_given) {
      scale = *op.scale.row(row);
    } else if (op.kind != ops::NormKind::None) {
      scale = std::sqrt(vectors.sum_squares(x, mean, n) / static_cast<float>(n) + op.epsilon);
    }
    if (op.scale) *op.scale.row(row) = scale;
    float* const out = op.out.row(row);
    vectors.standardize(x, mean, 1 / scale, out, n);
    if (op.gain) vectors.multiply(op.gain.row(0), out, n);
    if (op.bias) vectors.combine(op.bias.row(0), 1, true, out, n);
  });
}

void activate(const ops::Activate& op, int threads) {
  const Index n = op.x.cols;
  for_each_row(op.x.rows, 4 * n, threads, [&](const Simd& vectors, Index row) {
    vectors.activate(op.kind, op.cap, op.x.row(row), op.out.row(row), n);
    if (op.multiplier) vectors.multiply(op.multiplier.row(row), op.out.row(row), n);
  });
}

void rotate(const ops::Rotate& op, int threads) {
  const Index pairs = std::ssize(op.frequencies);
  const Index step = op.adjacent_pairs ? 2 : 1;
  const Index partner = op.adjacent_pairs ? 1 : pairs;
  for_each_row(op.x.rows, op.x.cols + 32 * pairs, threads, [&](const Simd&, Index row) {
    for (Index pair = 0; pair < pairs; ++pair) {
      // A float32 angle, as the models were trained with.
      const float angle = static_cast<float>(op.positions[row]) * op.frequencies[pair];
      const float cosine = std::cos(angle) * op.magnitude;
      const float sine = std::sin(angle) * op.magnitude;
      for (Index col = pair * step; col < op.x.cols; col += op.d_head) {
        float* const x = op.x.row(row) + col;
        const float a = x[0];
        const float b = x[partner];
        x[0] = a * cosine - b * sine;
        x[partner] = b * cosine + a * sine;
      }
    }
  });
}

void predict(const ops::Predict& op, int threads) {
  const Index n = op.logits.cols;
  for_each_row(op.logits.rows, 4 * n, threads, [&](const Simd& vectors, Index row) {
    const float* x = op.logits.row(row);
    const float largest = vectors.max(x, n);
    const float log_sum = std::log(vectors.sum_exp(x, largest, n));
    // The largest goes first: logits near 1,000 have no digits to spare for the log.
    const auto log_prob = [&](Index col) { return x[col] - largest - log_sum; };
    const Index target = op.targets[row];
    op.target_log_probs[row] =
        target < 0 ? std::numeric_limits<float>::quiet_NaN() : log_prob(target);
    if (op.top_k == 0) return;
    const auto top = op.top_ids.subspan(row * op.top_k, op.top_k);
    select_top(vectors, x, n, top);
    std::ranges::transform(top, op.top_log_probs.begin() + row * op.top_k, log_prob);
  });
}

void top_k(const ops::TopK& op, int threads) {
  for_each_row(op.x.rows, op.x.cols, threads, [&](const Simd& vectors, Index row) {
    const float* x = op.x.row(row);
    const auto top = op.columns.subspan(row * op.k, op.k);
    select_top(vectors, x, op.x.cols, top);
    std::ranges::transform(top, op.values.begin() + row * op.k, [x](Index col) { return x[col]; });
  });
}

void block_norms(const ops::BlockNorms& op, int threads) {
  const Index n = op.x.cols / op.out.cols;
  for_each_row(op.x.rows, op.x.cols, threads, [&](const Simd& vectors, Index row) {
    for (Index block = 0; block < op.out.cols; ++block) {
      const float* x = op.x.row(row) + block * n;
      const float mean = op.centre ? mean_of(vectors, x, n) : 0;
      op.out.row(row)[block] = std::sqrt(vectors.sum_squares(x, mean, n));
    }
  });
}

void max_pool(const ops::MaxPool& op, int threads) {
  const Index n = op.x.cols;
  for_each_row(op.out.rows, op.size * n, threads, [&](const Simd& vectors, Index row) {
    // Weights are not negative, so the rows can be pooled before they are applied.
    float* const columns = thread_scratch(1, n).data;
    std::copy_n(op.x.row(row * op.size), n, columns);
    for (Index i = row * op.size + 1; i < std::min(op.x.rows, (row + 1) * op.size); ++i) {
      vectors.keep_larger(op.x.row(i), columns, n);
    }
    if (op.column_weights) {
      const float* weights = op.column_weights.row(0);
      for (Index j = 0; j < n; ++j) columns[j] *= weights[j * op.column_weights.col_stride];
    }
    for (Index j = 0; j < n; j += op.size) {
      op.out.row(row)[j / op.size] =
          *std::max_element(columns + j, columns + std::min(n, j + op.size));
    }
  });
}

}  // namespace residua::cpu
