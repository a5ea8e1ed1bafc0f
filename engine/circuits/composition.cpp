#include "engine/circuits/composition.h"

#include <numeric>

#include <fmt/format.h>

#include "engine/compute/parallel.h"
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
    const LowRank first = matrix(0);
    backend = first.left.backend;
    rank = first.left.cols;
    rows = backend->tensor(count * rank, first.right.rows);
    const Index at_once = Index{4} * backend->threads();
    for (Index done = 0; done < count; done += at_once) {
      task.report({"Folding the heads", done, count});
      parallel_for(std::min(at_once, count - done), backend->threads(), [&](Index i) {
        backend->run(ops::Combine{matrix(done + i).reduced_on_left(),
                                  rows.row_range((done + i) * rank, rank)});
      });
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
    backend->run(ops::Product{.a = ConstMatrixRef(rows.block(0, top, rank, height)).transposed(),
                              .b = rows.block(0, left, rank, width),
                              .out = tiles.row_range(0, 1).reshaped(width),
                              .batch = count,
                              .a_step = rank * rows.cols,
                              .b_step = rank * rows.cols,
                              .out_step = height * width});
    return tiles;
  }
};

// |AB|² is the inner product of the Gram matrices AᵀA and BBᵀ, so all pairs are one large product.
// It is summed a tile at a time, and symmetry gives the tiles below the diagonal. The result is
// [writer][reader]; what comes before a writer's `first_reader` may be left at zero.
std::vector<float> scores_between(const Stack& from, const Stack& to,
                                  const std::function<Index(Index)>& first_reader,
                                  const Task& task) {
  constexpr Index kBand = 48;
  Backend& backend = *from.backend;
  const Index tiles = ceil_div(from.rows.cols, kTile);
  std::vector<double> squares(from.count * to.count);
  const Tensor products = backend.zeros(to.count, from.count);
  for (Index top = 0, done = 0; top < tiles; ++top) {
    for (Index left = top; left < tiles; ++left) {
      task.report({"Composing the heads", done++, tiles * (tiles + 1) / 2});
      const Tensor written = from.gram_tiles(top * kTile, left * kTile);
      const Tensor read = to.gram_tiles(top * kTile, left * kTile);
      for (Index writer = 0; writer < from.count; writer += kBand) {
        const Index writers = std::min(kBand, from.count - writer);
        const Index reader = first_reader(writer);
        backend.run(ops::Product{read.row_range(reader, to.count - reader),
                                 ConstMatrixRef(written.row_range(writer, writers)).transposed(),
                                 products.block(reader, writer, to.count - reader, writers)});
      }
      const std::vector<float> part = backend.download(ConstMatrixRef(products).transposed());
      for (std::size_t i = 0; i < part.size(); ++i)
        squares[i] += left == top ? part[i] : 2.0 * part[i];
    }
  }
  std::vector<float> scores(squares.size());
  for (Index i = 0; i < std::ssize(scores); ++i) {
    scores[i] = static_cast<float>(std::sqrt(std::max(squares[i], 0.0)) /
                                   (from.norms[i / to.count] * to.norms[i % to.count]));
  }
  return scores;
}

float random_baseline(const FoldedModel& model, std::uint64_t seed) {
  const Architecture& a = model.architecture();
  Random random(seed);
  const auto factor = [&] {
    SmallMatrix x{a.d_model, a.d_head, std::vector<double>(a.d_model * a.d_head)};
    for (double& value : x.values) value = random.uniform(-1, 1);
    return Matrix::of(*model.model().backend, x);
  };
  std::vector<LowRank> heads(2 * kRandomHeads);
  for (LowRank& head : heads) head = {factor(), factor()};
  const std::vector<float> scores =
      composition_scores([&](Index i) { return heads[i]; }, kRandomHeads,
                         [&](Index i) { return heads[kRandomHeads + i]; }, kRandomHeads);
  return static_cast<float>(std::accumulate(scores.begin(), scores.end(), 0.0) /
                            static_cast<double>(scores.size()));
}

// For each kind, `Composition::raw` and then the baseline. The kinds share their writers' work.
std::vector<std::vector<float>> raw_maps(const FoldedModel& model,
                                         std::span<const CompositionKind> kinds, std::uint64_t seed,
                                         const Task& task) {
  const Index n_heads = model.architecture().n_heads;
  const Index n_kinds = std::ssize(kinds);
  const std::vector<HeadId> heads = all_heads(model.architecture());
  const Index size = std::ssize(heads);
  // The last layer has no readers, and the first nothing to read.
  const Index count = size - n_heads;
  const auto transposed_reader = [&](Index i) {
    const HeadId id = heads[i / n_kinds + n_heads];
    const CompositionKind kind = kinds[i % n_kinds];
    return kind == CompositionKind::V   ? model.ov(id).transposed()
           : kind == CompositionKind::Q ? model.qk(id).transposed()
                                        : model.qk(id);
  };
  const std::vector<float> scores = scores_between(
      {[&](Index i) { return model.ov(heads[i]); }, count, task},
      {transposed_reader, count * n_kinds, task},
      [&](Index writer) { return writer / n_heads * n_heads * n_kinds; }, task);
  std::vector maps(n_kinds, std::vector<float>(size * size, NAN));
  for (Index from = 0; from < count; ++from) {
    for (Index i = from / n_heads * n_heads * n_kinds; i < count * n_kinds; ++i)
      maps[i % n_kinds][from * size + i / n_kinds + n_heads] = scores[from * count * n_kinds + i];
  }
  const float baseline = random_baseline(model, seed);
  for (std::vector<float>& map : maps) map.push_back(baseline);
  return maps;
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

std::vector<float> composition_scores(const std::function<LowRank(Index)>& writer, Index writers,
                                      const std::function<LowRank(Index)>& reader, Index readers,
                                      const Task& task) {
  return scores_between(
      {writer, writers, task}, {[&](Index i) { return reader(i).transposed(); }, readers, task},
      [](Index) { return 0; }, task);
}

float composition_score(const FoldedModel& model, HeadId from, HeadId to, CompositionKind kind) {
  const auto reader = [&](Index) {
    if (kind == CompositionKind::V) return model.ov(to);
    return kind == CompositionKind::Q ? model.qk(to) : model.qk(to).transposed();
  };
  return composition_scores([&](Index) { return model.ov(from); }, 1, reader, 1).front();
}

Composition composition(const FoldedModel& model, CompositionKind kind, std::uint64_t seed,
                        const Task& task) {
  return std::move(compositions(model, {&kind, 1}, seed, task).front());
}

std::vector<Composition> compositions(const FoldedModel& model,
                                      std::span<const CompositionKind> kinds, std::uint64_t seed,
                                      const Task& task) {
  const Architecture& a = model.architecture();
  if (a.n_layers < 2) {
    throw Error("Composition is between heads of different layers, and this model has " +
                    counted(a.n_layers, "layer"),
                "Its skip-trigrams and its direct path are the whole story of its attention");
  }
  std::vector<Composition> maps;
  std::vector<std::vector<float>> fresh;  // from the first kind that is not cached to the last
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    Composition& map = maps.emplace_back(Composition{kinds[i], a.n_layers, a.n_heads});
    map.raw =
        cached(fmt::format("composition {} {} {}", model.cache_key(), key_of(kinds[i]), seed), [&] {
          if (fresh.empty()) fresh = raw_maps(model, kinds.subspan(i), seed, task);
          return fresh[fresh.size() - (kinds.size() - i)];
        });
    map.baseline = map.raw.back();
    map.raw.pop_back();
    map.provenance = model.provenance();
    map.provenance.seed = seed;
  }
  return maps;
}

}  // namespace residua
