#include <algorithm>
#include <array>

#include "engine/compute/cuda/kernels.h"
#include "engine/compute/cuda/products.h"

namespace residua::cuda {

// The heads are first copied one above another. Each head of each sequence is then the same
// distance from the last, so five products serve as many as the scratch limit has room for.
void attention_gradient(const ops::AttentionGradient& op, Products& products,
                        const Stream& stream) {
  const Index n = op.length;
  const Index d = op.d_head;
  const Index rows = op.q.rows;
  const Index heads = op.q.cols / d;
  const DeviceArray<float> stacks(stream, 7 * heads * rows * d);
  const auto stack = [&](Index i) {
    return MatrixRef{stacks.data() + i * heads * rows * d, heads * rows, d, d};
  };
  const auto [q, k, v, d_z, d_q, d_k, d_v] =
      std::array{stack(0), stack(1), stack(2), stack(3), stack(4), stack(5), stack(6)};
  for (const auto& [from, to] : {std::pair(op.q, q), {op.k, k}, {op.v, v}, {op.d_z, d_z}}) {
    for (Index head = 0; head < heads; ++head)
      stream.combine({from.col_range(head * d, d), to.row_range(head * rows, rows)});
  }

  const Index items = heads * rows / n;
  const Index most = std::clamp<Index>(stream.limits().scratch_values / (2 * n * n), 1, items);
  const DeviceArray<float> squares(stream, 2 * most * n * n);
  for (Index first = 0; first < items; first += most) {
    const Index count = std::min(most, items - first);
    const MatrixRef pattern{squares.data(), count * n, n, n};
    const MatrixRef d_scores{squares.data() + most * n * n, count * n, n, n};
    const auto own = [&](const MatrixRef& x) { return x.row_range(first * n, n); };
    const auto square = [&](const MatrixRef& a, const MatrixRef& b, const MatrixRef& out) {
      products.run({.a = own(a),
                    .b = ConstMatrixRef(own(b)).transposed(),
                    .out = out.row_range(0, n),
                    .batch = count,
                    .a_step = n * d,
                    .b_step = n * d,
                    .out_step = n * n});
    };
    const auto thin = [&](const ConstMatrixRef& a, const MatrixRef& b, const MatrixRef& out) {
      products.run({a, own(b), own(out), {}, false, count, n * n, n * d, n * d});
    };
    square(q, k, pattern);
    square(d_z, v, d_scores);
    score_gradient(pattern, d_scores, op.scale, stream);
    thin(d_scores.row_range(0, n), k, d_q);
    thin(ConstMatrixRef(d_scores.row_range(0, n)).transposed(), q, d_k);
    thin(ConstMatrixRef(pattern.row_range(0, n)).transposed(), d_z, d_v);
  }

  for (const auto& [from, to] : {std::pair(d_q, op.d_q), {d_k, op.d_k}, {d_v, op.d_v}}) {
    for (Index head = 0; head < heads; ++head)
      stream.combine({from.row_range(head * rows, rows), to.col_range(head * d, d)});
  }
}

}  // namespace residua::cuda
