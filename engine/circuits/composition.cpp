#include "engine/circuits/composition.h"

#include <numeric>

#include <fmt/core.h>

#include "engine/core/disk_cache.h"
#include "engine/core/error.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr Index kTile = 128;
constexpr Index kRandomHeads = 12;

// Each matrix reduced to [rank, d_model] on the side that does not meet the other, one above
// another.
struct Stack {
  Backend* backend = nullptr;
  Tensor rows;
  Index count = 0;
  Index rank = 0;
  std::vector<double> norms;

  Stack(const std::function<LowRank(Index)>& matrix, Index size, const Task& task) : count(size) {
    for (Index i = 0; i < count; ++i) {
      task.report({"Folding the heads", i, count});
      const Matrix reduced = matrix(i).reduced_on_left();
      backend = reduced.backend;
      rank = reduced.rows;
      if (i == 0) rows = backend->tensor(count * rank, reduced.cols);
      backend->run(ops::Combine{reduced, rows.row_range(i * rank, rank)});
    }
    const Tensor lengths = backend->tensor(count, 1);
    backend->run(ops::BlockNorms{rows.reshaped(rank * rows.cols), lengths});
    for (const float length : backend->download(lengths)) norms.push_back(length);
  }

  /// A row for each matrix: the tile of its Gram matrix that begins at (`top`, `left`).
  Tensor gram_tiles(Index top, Index left) const {
    const Index height = std::min(kTile, rows.cols - top);
    const Index width = std::min(kTile, rows.cols - left);
    Tensor tiles = backend->tensor(count, height * width);
    backend->run(ops::Product{.a = ConstView(rows.block(0, top, rank, height)).transposed(),
                              .b = rows.block(0, left, rank, width),
                              .out = tiles.row_range(0, 1).reshaped(width),
                              .batch = count,
                              .a_step = rank * rows.cols,
                              .b_step = rank * rows.cols,
                              .out_step = height * width});
    return tiles;
  }
};

float random_baseline(const FoldedModel& model, std::uint64_t seed) {
  const Architecture& a = model.architecture();
  Random random(seed);
  const auto factor = [&] {
    SmallMatrix x{a.d_model, a.d_head, std::vector<double>(a.d_model * a.d_head)};
    for (double& value : x.values) value = random.uniform(-1, 1);
    return Matrix::of(*model.model().backend, x);
  };
  const auto head = [&](Index) { return LowRank{factor(), factor()}; };
  const std::vector<float> scores = composition_scores(head, kRandomHeads, head, kRandomHeads);
  return static_cast<float>(std::accumulate(scores.begin(), scores.end(), 0.0) /
                            static_cast<double>(scores.size()));
}

std::vector<Partner> strongest(const Composition& map, Index count,
                               const std::function<float(HeadId)>& raw) {
  std::vector<Entry> entries(map.size());
  for (Index i = 0; i < map.size(); ++i) entries[i] = {i, 0, raw(map.head_at(i))};
  std::vector<Partner> partners;
  for (const Entry& entry : largest(entries, count))
    partners.push_back({map.head_at(entry.row), entry.value - map.baseline});
  return partners;
}

}  // namespace

std::vector<Partner> Composition::read_by(HeadId reader, Index count) const {
  return strongest(*this, count, [&](HeadId writer) { return raw_of(writer, reader); });
}

std::vector<Partner> Composition::readers_of(HeadId writer, Index count) const {
  return strongest(*this, count, [&](HeadId reader) { return raw_of(writer, reader); });
}

// |AB|² is the inner product of the Gram matrices AᵀA and BBᵀ, so all pairs are one large product.
// It is summed a tile at a time, and symmetry gives the tiles below the diagonal.
std::vector<float> composition_scores(const std::function<LowRank(Index)>& writer, Index writers,
                                      const std::function<LowRank(Index)>& reader, Index readers,
                                      const Task& task) {
  const Stack from(writer, writers, task);
  const Stack to([&](Index i) { return reader(i).transposed(); }, readers, task);
  const Index tiles = ceil_div(from.rows.cols, kTile);
  std::vector<double> squares(writers * readers);
  for (Index top = 0, done = 0; top < tiles; ++top) {
    for (Index left = top; left < tiles; ++left) {
      task.report({"Composing the heads", done++, tiles * (tiles + 1) / 2});
      const auto grams = [&](const Stack& stack) {
        return Matrix::of(*stack.backend, stack.gram_tiles(top * kTile, left * kTile));
      };
      const std::vector<float> part = (grams(from) * grams(to).transposed()).values();
      for (std::size_t i = 0; i < part.size(); ++i)
        squares[i] += left == top ? part[i] : 2.0 * part[i];
    }
  }
  std::vector<float> scores(squares.size());
  for (Index i = 0; i < std::ssize(scores); ++i) {
    scores[i] = static_cast<float>(std::sqrt(std::max(squares[i], 0.0)) /
                                   (from.norms[i / readers] * to.norms[i % readers]));
  }
  return scores;
}

Composition composition(const FoldedModel& model, CompositionKind kind, std::uint64_t seed,
                        const Task& task) {
  const Architecture& a = model.architecture();
  if (a.n_layers < 2) {
    throw Error("Composition is between heads of different layers, and this model has " +
                    counted(a.n_layers, "layer"),
                "Its skip-trigrams and its direct path are the whole story of its attention");
  }
  Composition map{kind, a.n_layers, a.n_heads};
  const auto compute = [&] {
    const auto writer = [&](Index i) { return model.ov(map.head_at(i)); };
    const auto reader = [&](Index i) {
      const HeadId id = map.head_at(i + a.n_heads);
      return kind == CompositionKind::V   ? model.ov(id)
             : kind == CompositionKind::Q ? model.qk(id)
                                          : model.qk(id).transposed();
    };
    // The last layer has no readers, and the first nothing to read.
    const Index count = map.size() - a.n_heads;
    const std::vector<float> scores = composition_scores(writer, count, reader, count, task);
    std::vector<float> raw(map.size() * map.size(), NAN);
    for (Index from = 0; from < count; ++from) {
      for (Index to = from / a.n_heads * a.n_heads; to < count; ++to)
        raw[from * map.size() + to + a.n_heads] = scores[from * count + to];
    }
    raw.push_back(random_baseline(model, seed));
    return raw;
  };
  map.raw =
      cached(fmt::format("composition {} {} {}", model.cache_key(), key_of(kind), seed), compute);
  map.baseline = map.raw.back();
  map.raw.pop_back();
  map.provenance = model.provenance();
  map.provenance.seed = seed;
  return map;
}

}  // namespace residua
