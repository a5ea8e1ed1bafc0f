#include <algorithm>
#include <new>
#include <vector>

#include <oneapi/dnnl/dnnl.h>

#include "engine/compute/cpu/kernels.h"
#include "engine/compute/cpu/simd.h"
#include "engine/compute/parallel.h"
#include "engine/core/error.h"

namespace residua::cpu {
namespace {

ConstView widened(const ConstView& x) {
  const bool transposed = x.is_transposed();
  const ConstView stored = transposed ? x.transposed() : x;
  const View wide = thread_scratch(stored.rows, stored.cols);
  const Simd& vectors = simd();
  for (Index row = 0; row < stored.rows; ++row) {
    vectors.widen(stored.at(row, 0), x.type, wide.row(row), stored.cols);
  }
  return transposed ? ConstView(wide).transposed() : ConstView(wide);
}

void multiply_tile(const ConstView& a, const ConstView& b, const View& out, bool accumulate) {
  if (b.type == DType::F32) {
    multiply(a, b, out, 1, accumulate);
    return;
  }
  // A 16-bit weight is widened a panel at a time, small enough to stay in the cache.
  constexpr Index kPanel = 256;
  for (Index col = 0; col < b.cols; col += kPanel) {
    const Index cols = std::min(kPanel, b.cols - col);
    for (Index inner = 0; inner < b.rows; inner += kPanel) {
      const Index depth = std::min(kPanel, b.rows - inner);
      multiply(a.col_range(inner, depth), widened(b.block(inner, col, depth, cols)),
               out.col_range(col, cols), 1, accumulate || inner > 0);
    }
  }
}

}  // namespace

View thread_scratch(Index rows, Index cols) {
  thread_local std::vector<float> scratch;
  if (std::ssize(scratch) < rows * cols) scratch.resize(rows * cols);
  return {scratch.data(), rows, cols, cols};
}

void multiply(const ConstView& a, const ConstView& b, const View& out, float scale,
              bool accumulate) {
  const dnnl_status_t status =
      dnnl_sgemm(a.is_transposed() ? 'T' : 'N', b.is_transposed() ? 'T' : 'N', out.rows, out.cols,
                 a.cols, scale, a.row(0), a.leading_dimension(), b.row(0), b.leading_dimension(),
                 accumulate ? 1.0F : 0.0F, out.data, ConstView(out).leading_dimension());
  if (status == dnnl_out_of_memory) throw std::bad_alloc();
  expect(status == dnnl_success, "oneDNN accepts a validated product");
}

// Threads share out the columns, so each weight is read once; they also share out the rows when
// the columns are too few. The inner sum is never split, so results do not depend on timing.
void product(const ops::Product& op, int threads) {
  const Index m = op.out.rows;
  const Index n = op.out.cols;
  if (m == 0 || n == 0) return;
  const Index wanted = ceil_div(threads, op.batch);
  const Index tile_cols = std::max<Index>(ceil_div(ceil_div(n, wanted), 16) * 16, 64);
  const Index col_tiles = ceil_div(n, tile_cols);
  const Index tile_rows = std::max<Index>(ceil_div(m, std::max<Index>(wanted / col_tiles, 1)), 32);
  const Index tiles = col_tiles * ceil_div(m, tile_rows);

  parallel_for(op.batch * tiles, threads, [&](Index job) {
    const Index item = job / tiles;
    const Index row = job % tiles / col_tiles * tile_rows;
    const Index col = job % col_tiles * tile_cols;
    View out = op.out.block(row, col, std::min(tile_rows, m - row), std::min(tile_cols, n - col));
    out.data += item * op.out_step;
    if (op.bias) {
      const Simd& vectors = simd();
      for (Index i = 0; i < out.rows; ++i) {
        vectors.combine(op.bias.row(0) + col, 1, op.accumulate, out.row(i), out.cols);
      }
    }
    multiply_tile(op.a.shifted(item * op.a_step).row_range(row, out.rows),
                  op.b.shifted(item * op.b_step).col_range(col, out.cols), out,
                  op.accumulate || op.bias);
  });
}

}  // namespace residua::cpu
