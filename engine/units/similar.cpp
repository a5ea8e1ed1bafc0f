#include "engine/units/similar.h"

#include <algorithm>
#include <cmath>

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

// Makes it the sketch of each unit's activations less their mean.
std::vector<float> centred_sketch(const NeuronIndex& index, Group group) {
  std::vector<float> sketch = index.sketch(group);
  const IndexInfo& info = index.info();
  const Index size = info.size_of(group.kind);
  for (Index row = 0; row < kRows; ++row) {
    const auto share = static_cast<float>(info.ones[row] / info.ones.back());
    for (Index unit = 0; unit < size; ++unit)
      sketch[row * size + unit] -= share * sketch[kRows * size + unit];
  }
  return sketch;
}

}  // namespace

std::vector<RankedUnit> similar_units(const NeuronIndex& index, const UnitId& unit,
                                      const NeuronIndex& among, Index count, const Task& task) {
  index.info().parse_unit(unit.name(), unit.kind);
  if (among.info().size_of(unit.kind) == 0)
    throw Error(among.path(), "its model has no neurons", "Compare heads instead");
  // Another tokenizer ends some of its tokens elsewhere.
  const double least = index.token_texts() == among.token_texts() ? 0.98 : 0.5;
  if (&index != &among && !(overlap(index.info(), among.info()) > least))
    throw Error(among.path(),
                "it was not scanned on the same text as " + index.path().filename().string(),
                "Scan both models on the same files, to the same point");
  const std::vector<float> own_group = centred_sketch(index, unit);
  std::vector<double> own(kRows);
  double own_square = 0;
  for (Index row = 0; row < kRows; ++row) {
    own[row] = own_group[row * index.info().size_of(unit.kind) + unit.index];
    own_square += own[row] * own[row];
  }
  const UnitKind kind =
      unit.kind == UnitKind::AfterLn && !among.info().has_ln ? UnitKind::Neuron : unit.kind;
  std::vector<RankedUnit> all;
  for (const Group group : among.info().groups()) {
    if (group.kind != kind) continue;
    task.check();
    const std::vector<float> sketch = centred_sketch(among, group);
    const Index size = among.info().size_of(kind);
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
      if (std::isfinite(correlation) && (&index != &among || UnitId{group, i} != unit))
        all.push_back({{group, i}, static_cast<float>(correlation)});
    }
  }
  std::ranges::stable_sort(all, std::greater(), &RankedUnit::value);
  all.resize(std::min(count, std::ssize(all)));
  return all;
}

}  // namespace residua
