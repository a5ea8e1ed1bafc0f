#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "engine/compute/cpu/kernels.h"
#include "engine/compute/cpu/multiply.h"
#include "engine/compute/parallel.h"

namespace residua::cpu {
namespace {

struct Share {
  Index rows = 0;
  Index cols = 0;
};

// The quickest way to cut `out` into at most `parts`. Each part copies its columns of `b`, which
// costs about as much as `kCopyRows` rows, and reads its rows of `a`.
Share share_of(const MatrixRef& out, Index parts) {
  constexpr Index kCopyRows = 16;
  constexpr Index kReadCols = 8;
  constexpr Index kWholePanel = 64;
  Share best;
  Index least = std::numeric_limits<Index>::max();
  for (Index down = 1; down <= parts; ++down) {
    const Share share{
        ceil_div(out.rows, down),
        std::min(out.cols, ceil_div(ceil_div(out.cols, parts / down), kWholePanel) * kWholePanel)};
    const Index cost = (share.rows + kCopyRows) * (share.cols + kReadCols);
    if (cost >= least) continue;
    least = cost;
    best = share;
  }
  return best;
}

}  // namespace

MatrixRef thread_scratch(Index rows, Index cols) {
  thread_local std::vector<float> scratch;
  if (std::ssize(scratch) < rows * cols) scratch.resize(rows * cols);
  return {scratch.data(), rows, cols, cols};
}

// The inner sum is never shared out, so results do not depend on timing.
void product(const ops::Product& op, bool bf16, int threads) {
  constexpr Index kTermsWorthAThread = 1 << 17;
  const Index m = op.out.rows;
  const Index n = op.out.cols;
  if (m == 0 || n == 0) return;
  // A short batch is cut so that every thread gets as many parts.
  const Index even = op.batch < Index{8} * threads ? threads / std::gcd(threads, op.batch) : 1;
  const Share share =
      share_of(op.out, std::min(even, ceil_div(m * n * op.a.cols, kTermsWorthAThread)));
  const Index across = ceil_div(n, share.cols);
  const Index parts = across * ceil_div(m, share.rows);

  parallel_for(op.batch * parts, threads, [&](Index job) {
    const Index item = job / parts;
    const Index row = job % parts / across * share.rows;
    const Index col = job % across * share.cols;
    MatrixRef out =
        op.out.block(row, col, std::min(share.rows, m - row), std::min(share.cols, n - col));
    out.data += item * op.out_step;
    multiply({op.a.shifted(item * op.a_step).row_range(row, out.rows),
              op.b.shifted(item * op.b_step).col_range(col, out.cols), out, 1, op.accumulate,
              op.bias ? op.bias.row(0) + item * op.bias_step + col : nullptr, bf16});
  });
}

}  // namespace residua::cpu
