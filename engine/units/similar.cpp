#include "engine/units/similar.h"

#include <algorithm>
#include <cmath>

#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

constexpr Index kRows = kSketchRows - 1;

// Of two indexes' texts: 1 if they are the same, and near 0 if they share nothing.
double overlap(const IndexInfo& a, const IndexInfo& b) {
  std::array<double, 3> sums{};
  for (Index row = 0; row < kRows; ++row) {
    sums[0] += a.ones[row] * b.ones[row];
    sums[1] += a.ones[row] * a.ones[row];
    sums[2] += b.ones[row] * b.ones[row];
  }
  return sums[0] / std::sqrt(sums[1] * sums[2]);
}

}  // namespace

std::vector<float> centred_sketch(const NeuronIndex& index, const Group& group) {
  std::vector<float> sketch = index.sketch(group);
  const IndexInfo& info = index.info();
  const Index size = info.space(group.space).size;
  for (Index row = 0; row < kRows; ++row) {
    const auto share = static_cast<float>(info.ones[row] / info.ones.back());
    for (Index unit = 0; unit < size; ++unit)
      sketch[row * size + unit] -= share * sketch[kRows * size + unit];
  }
  return sketch;
}

std::vector<RankedUnit> similar_units(const NeuronIndex& index, const Unit& unit,
                                      const NeuronIndex& among, Index count, const Task& task) {
  index.info().parse_unit(unit.space, unit.name());
  const IndexedSpace* space = among.info().find(among.info().nearest_to(unit.space));
  if (space == nullptr)
    throw Error(among.path(), "it has no " + traits_of(unit.space).noun + "s",
                "Compare units of a space that both indexes have");
  // Another tokenizer ends some of its tokens elsewhere.
  const double least = index.token_texts() == among.token_texts() ? 0.98 : 0.5;
  if (&index != &among && !(overlap(index.info(), among.info()) > least))
    throw Error(among.path(),
                "it was not scanned on the same text as " + index.path().filename().string(),
                "Scan both models on the same files, to the same point");
  const std::vector<float> own_group = centred_sketch(index, {unit.space, unit.layer});
  const Index own_size = index.info().space(unit.space).size;
  std::vector<double> own(kRows);
  double own_square = 0;
  for (Index row = 0; row < kRows; ++row) {
    own[row] = own_group[row * own_size + unit.index];
    own_square += own[row] * own[row];
  }
  const Index size = space->size;
  std::vector<Entry> found;  // layer, index and correlation
  for (const Index layer : space->layers) {
    task.check();
    const std::vector<float> sketch = centred_sketch(among, {space->key, layer});
    std::vector<double> products(size);
    std::vector<double> squares(size);
    for (Index row = 0; row < kRows; ++row) {
      for (Index i = 0; i < size; ++i) {
        const double x = sketch[row * size + i];
        products[i] += own[row] * x;
        squares[i] += x * x;
      }
    }
    for (Index i = 0; i < size; ++i) {
      const double correlation = products[i] / std::sqrt(own_square * squares[i]);
      const bool is_itself = &index == &among && layer == unit.layer && i == unit.index;
      if (std::isfinite(correlation) && !is_itself)
        found.push_back({layer, i, static_cast<float>(correlation)});
    }
  }
  std::ranges::stable_sort(found, std::greater(), &Entry::value);
  std::vector<RankedUnit> best(std::min(count, std::ssize(found)));
  for (std::size_t i = 0; i < best.size(); ++i)
    best[i] = {Unit{space->key, found[i].row, found[i].col}, found[i].value};
  return best;
}

}  // namespace residua
