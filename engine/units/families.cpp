#include "engine/units/families.h"

#include <algorithm>
#include <cmath>
#include <queue>

#include <fmt/format.h>

#include "engine/circuits/algebra.h"

namespace residua {
namespace {

constexpr Index kMostPairs = 20'000'000;
constexpr Index kPairTile = 1024;
constexpr Index kSketchWidth = kSketchRows - 1;

struct Neighbour {
  std::int32_t unit = 0;  // counted through all layers
  float correlation = 0;
};

// A row of length 1 for each unit, so that the product of two is their correlation. A unit that
// never varies has a row of zeros.
Matrix unit_sketches(const NeuronIndex& index, const IndexedSpace& space, Backend& backend,
                     const Task& task) {
  const Tensor all = backend.tensor(space.units(), kSketchWidth);
  std::vector<float> rows(space.size * kSketchWidth);
  for (Index number = 0; number < std::ssize(space.layers); ++number) {
    task.check();
    const std::vector<float> sketch = centred_sketch(index, {space.key, space.layers[number]});
    for (Index unit = 0; unit < space.size; ++unit) {
      const auto row = std::span(rows).subspan(unit * kSketchWidth, kSketchWidth);
      double square = 0;
      for (Index i = 0; i < kSketchWidth; ++i) {
        row[i] = sketch[i * space.size + unit];
        square += static_cast<double>(row[i]) * row[i];
      }
      const double length = std::sqrt(square);
      for (float& x : row) x = length > 0 ? static_cast<float>(x / length) : 0;
    }
    backend.copy_in(rows.data(), all.row_range(number * space.size, space.size).data,
                    std::ssize(rows) * 4);
  }
  return Matrix::of(backend, all);
}

// The matrix of all correlations is never held: it is searched a tile at a time.
std::vector<std::vector<Neighbour>> correlated_units(const Matrix& sketches, double threshold,
                                                     const Task& task) {
  const Index count = sketches.rows;
  const auto tile = [&](Index first) {
    return sketches.row_range(first, std::min(kPairTile, count - first));
  };
  std::vector<std::vector<Neighbour>> neighbours(count);
  Index pairs = 0;
  for (Index top = 0; top < count; top += kPairTile) {
    for (Index left = 0; left <= top; left += kPairTile) {
      task.report({"Correlating the units", top * top + 2 * kPairTile * left,
                   (count + kPairTile) * (count + kPairTile)});
      const Matrix product = tile(top) * tile(left).transposed();
      const std::vector<float> values = product.values();
      const float* value = values.data();
      for (Index a = top; a < top + product.rows; ++a) {
        for (Index b = left; b < left + product.cols; ++b, ++value) {
          if (!(*value >= threshold) || b >= a) continue;
          const float correlation = std::min(*value, 1.0F);
          neighbours[a].push_back({static_cast<std::int32_t>(b), correlation});
          neighbours[b].push_back({static_cast<std::int32_t>(a), correlation});
          ++pairs;
        }
      }
      if (pairs > kMostPairs)
        throw Error(fmt::format("More than 20 million pairs of units correlate at {}", threshold),
                    "Raise the threshold, or scan more text");
    }
  }
  return neighbours;
}

}  // namespace

float UnitFamily::mean_correlation() const {
  double sum = 0;
  for (const RankedUnit& member : std::span(members).subspan(1)) sum += member.value;
  return static_cast<float>(sum / static_cast<double>(members.size() - 1));
}

std::vector<UnitFamily> unit_families(const NeuronIndex& index, const std::string& space,
                                      double threshold, Backend& backend, const Task& task) {
  const IndexedSpace& own = index.info().space(space);
  std::vector<std::vector<Neighbour>> neighbours =
      correlated_units(unit_sketches(index, own, backend, task), threshold, task);
  const auto unit_at = [&](Index i) { return Unit{space, own.layers[i / own.size], i % own.size}; };
  // By their neighbours when these were last counted. Of equals, the earliest unit comes first.
  std::priority_queue<std::pair<Index, Index>> centres;
  for (Index i = 0; i < own.units(); ++i) centres.emplace(std::ssize(neighbours[i]), -i);
  std::vector<bool> is_taken(own.units());
  std::vector<UnitFamily> families;
  while (!centres.empty() && centres.top().first > 0) {
    task.check();
    const Index centre = -centres.top().second;
    centres.pop();
    if (is_taken[centre]) continue;
    std::vector<Neighbour>& free = neighbours[centre];
    if (std::erase_if(free, [&](const Neighbour& each) { return is_taken[each.unit]; }) > 0) {
      centres.emplace(std::ssize(free), -centre);
      continue;
    }
    std::ranges::stable_sort(free, std::greater(), &Neighbour::correlation);
    free.insert(free.begin(), {static_cast<std::int32_t>(centre), 1});
    UnitFamily& family = families.emplace_back();
    for (const Neighbour& each : free) {
      is_taken[each.unit] = true;
      family.members.push_back({unit_at(each.unit), each.correlation});
    }
  }
  return families;
}

const UnitFamily* family_of(const std::vector<UnitFamily>& families, const Unit& unit) {
  const auto found = std::ranges::find_if(families, [&](const UnitFamily& family) {
    return std::ranges::count(family.members, unit, &RankedUnit::id) > 0;
  });
  return found == families.end() ? nullptr : &*found;
}

}  // namespace residua
