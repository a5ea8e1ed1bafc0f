#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "engine/compute/cpu/kernels.h"
#include "engine/compute/cpu/multiply.h"
#include "engine/compute/cpu/simd.h"
#include "engine/compute/parallel.h"

namespace residua::cpu {
namespace {

using From = ops::AttentionRow::From;

// Queries go in blocks, so that their scores stay in the cache and the masked half is skipped.
constexpr Index kQueryBlock = 64;

struct Range {
  Index begin = 0;
  Index end = 0;
  Index size() const { return end - begin; }
};

// Some of one head's queries in one sequence.
class QueryBlock {
 public:
  QueryBlock(const ops::Attention& op, const ops::AttentionRow& row, Index head, Index first)
      : op_(op),
        row_(row),
        head_(head),
        queries_{first, std::min(first + kQueryBlock, row.q.rows)},
        start_(row.prefix_k.rows),
        keys_{visible(queries_.begin).begin, visible(queries_.end - 1).end} {}

  void run() const {
    const MatrixRef weights = row_.pattern
                                  ? of_head(row_.pattern).col_range(keys_.begin, keys_.size())
                                  : thread_scratch(queries_.size(), keys_.size());
    if (row_.from == From::Queries) score(weights);
    if (row_.from != From::Pattern) {
      for (Index i = 0; i < queries_.size(); ++i) weigh(i, weights.row(i));
    }
    if (row_.z) mix_values(weights);
  }

 private:
  Range visible(Index query) const {
    if (row_.from != From::Queries) return {0, start_ + row_.q.rows};
    const Index end = start_ + query + 1;
    return {op_.window > 0 ? std::max<Index>(end - op_.window, 0) : 0, end};
  }

  MatrixRef of_head(const MatrixRef& stacked) const {
    return stacked.row_range(head_ * row_.q.rows + queries_.begin, queries_.size());
  }

  // Calls `use(column in the block, this head's keys or values)` for the prefix, then for the rest.
  template <class Use>
  void for_each_part(const ConstMatrixRef& prefix, const ConstMatrixRef& own, Use use) const {
    const Index col = head_ / (row_.q.cols / row_.k.cols) * op_.d_head;
    const Index split = std::max(keys_.begin, start_);
    if (keys_.begin < split)
      use(0, prefix.block(keys_.begin, col, split - keys_.begin, op_.d_head));
    use(split - keys_.begin, own.block(split - start_, col, keys_.end - split, op_.d_head));
  }

  void score(const MatrixRef& scores) const {
    const ConstMatrixRef q =
        row_.q.block(queries_.begin, head_ * op_.d_head, scores.rows, op_.d_head);
    for_each_part(row_.prefix_k, row_.k, [&](Index col, const ConstMatrixRef& k) {
      multiply({q, k.transposed(), scores.col_range(col, k.rows), op_.scale, false});
    });
  }

  // Turns one query's scores into its pattern, in place.
  void weigh(Index i, float* weights) const {
    const Simd& vectors = simd();
    const Range seen = visible(queries_.begin + i);
    float* const live = weights + (seen.begin - keys_.begin);
    if (row_.from == From::Scores) {
      std::copy_n(of_head(row_.scores).row(i), seen.size(), live);
    } else {
      if (op_.cap > 0) vectors.activate(ops::Activation::SoftCap, op_.cap, live, live, seen.size());
      if (row_.scores) {
        float* const scores = of_head(row_.scores).row(i);
        std::fill_n(scores, row_.scores.cols, -std::numeric_limits<float>::infinity());
        std::copy_n(live, seen.size(), scores + seen.begin);
      }
    }
    vectors.softmax(live, live, seen.size());
    float* const first = row_.pattern ? weights - keys_.begin : weights;
    std::fill(first, live, 0.0F);
    std::fill(live + seen.size(), first + (row_.pattern ? row_.pattern.cols : keys_.size()), 0.0F);
  }

  void mix_values(const MatrixRef& weights) const {
    const MatrixRef z = row_.z.block(queries_.begin, head_ * op_.d_head, weights.rows, op_.d_head);
    for_each_part(row_.prefix_v, row_.v, [&](Index col, const ConstMatrixRef& v) {
      multiply({weights.col_range(col, v.rows), v, z, 1, col > 0});
    });
  }

  const ops::Attention& op_;
  const ops::AttentionRow& row_;
  Index head_;
  Range queries_;
  Index start_;
  Range keys_;
};

}  // namespace

void attention(const ops::Attention& op, int threads) {
  std::vector<QueryBlock> blocks;
  for (const ops::AttentionRow& row : op.rows) {
    for (Index head = 0; head < row.q.cols / op.d_head; ++head) {
      for (Index first = 0; first < row.q.rows; first += kQueryBlock) {
        blocks.emplace_back(op, row, head, first);
      }
    }
  }
  // Last first: the latest queries see the most keys, and the small blocks even out the threads.
  parallel_for(std::ssize(blocks), threads, [&](Index i) { blocks.rbegin()[i].run(); });
}

}  // namespace residua::cpu
