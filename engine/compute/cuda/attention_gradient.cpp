#include <algorithm>

#include "engine/compute/cuda/kernels.h"
#include "engine/compute/cuda/products.h"

namespace residua::cuda {

// Five products for each sequence, each over as many heads as the scratch limit has room for.
void attention_gradient(const ops::AttentionGradient& op, Products& products,
                        const Stream& stream) {
  const Index n = op.length;
  const Index heads = op.q.cols / op.d_head;
  const Index most = std::clamp<Index>(stream.limits().scratch_values / (2 * n * n), 1, heads);
  const DeviceArray<float> memory(stream, 2 * most * n * n);
  for (Index row = 0; row < op.q.rows; row += n) {
    for (Index head = 0; head < heads; head += most) {
      const Index count = std::min(most, heads - head);
      const MatrixRef pattern{memory.data(), count * n, n, n};
      const MatrixRef d_scores{memory.data() + most * n * n, count * n, n, n};
      const auto own = [&](const auto& x) { return x.block(row, head * op.d_head, n, op.d_head); };
      const auto square = [&](const ConstMatrixRef& a, const ConstMatrixRef& b,
                              const MatrixRef& out) {
        products.run({own(a),
                      own(b).transposed(),
                      out.row_range(0, n),
                      {},
                      false,
                      count,
                      op.d_head,
                      op.d_head,
                      n * n});
      };
      const auto thin = [&](const ConstMatrixRef& a, const ConstMatrixRef& b,
                            const MatrixRef& out) {
        products.run({a, own(b), own(out), {}, false, count, n * n, op.d_head, op.d_head});
      };
      square(op.q, op.k, pattern);
      square(op.d_z, op.v, d_scores);
      score_gradient(pattern, d_scores, op.scale, stream);
      thin(d_scores.row_range(0, n), op.k, op.d_q);
      thin(ConstMatrixRef(d_scores.row_range(0, n)).transposed(), op.q, op.d_k);
      thin(ConstMatrixRef(pattern.row_range(0, n)).transposed(), op.d_z, op.d_v);
    }
  }
}

}  // namespace residua::cuda
