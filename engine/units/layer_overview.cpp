#include "engine/units/layer_overview.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace residua {
namespace {

constexpr Index kExamplesRead = 10;
constexpr Index kLeastAgreeing = 6;

// Reads each window from the index once.
class WindowCache {
 public:
  explicit WindowCache(const NeuronIndex& index) : index_(index) {}

  // From `offset` tokens after an example's peak. Empty if the text has no such tokens.
  std::vector<TokenId> tokens(const Example& example, Index offset, Index count) {
    const auto [entry, is_new] = ids_.try_emplace(example.window);
    if (is_new) entry->second = index_.window(example.window).value_or(Window{}).ids;
    const std::vector<TokenId>& ids = entry->second;
    if (example.position >= std::ssize(ids))
      throw Error(index_.path(), "an example has lost its text", "Scan the corpus again");
    const Index first = example.position + offset;
    const Index start = index_.info().provenance.start_token ? 1 : 0;
    if (first < start || first + count > std::ssize(ids)) return {};
    return {ids.begin() + first, ids.begin() + first + count};
  }

 private:
  const NeuronIndex& index_;
  std::unordered_map<Index, std::vector<TokenId>> ids_;
};

ClassifiedUnit classify_unit(const Unit& id, const UnitRecord& record, WindowCache& windows) {
  const Index firing =
      std::ranges::count_if(record.strongest(), [](const Example& each) { return each.value > 0; });
  const auto examples = std::span(record.strongest()).first(std::min(firing, kExamplesRead));
  const float max = examples.empty() ? 0 : examples[0].value;
  const auto commonest = [&](UnitKind kind, Index offset, Index count) {
    ClassifiedUnit best{.id = id, .kind = kind, .max = max};
    std::map<std::vector<TokenId>, Index> counts;
    for (const Example& example : examples) {
      const std::vector<TokenId> tokens = windows.tokens(example, offset, count);
      if (tokens.empty() || ++counts[tokens] <= best.agreeing) continue;
      best.agreeing = counts[tokens];
      best.tokens = tokens;
    }
    return best;
  };
  using enum UnitKind;
  for (const auto& [kind, offset, count] :
       {std::tuple(TokenPair, -1, 2), std::tuple(OneToken, 0, 1), std::tuple(NextToken, 1, 1)}) {
    ClassifiedUnit unit = commonest(kind, offset, count);
    if (unit.agreeing >= kLeastAgreeing) return unit;
  }
  return commonest(firing < kLeastAgreeing ? TooRare : Varied, 0, 1);
}

}  // namespace

std::span<const ClassifiedUnit> LayerOverview::of_kind(UnitKind kind) const {
  return std::ranges::equal_range(units, kind, {}, &ClassifiedUnit::kind);
}

float LayerOverview::share_of(UnitKind kind) const {
  return static_cast<float>(of_kind(kind).size()) / static_cast<float>(units.size());
}

std::vector<LayerOverview> layer_overview(const NeuronIndex& index, const std::string& space,
                                          const Task& task) {
  const IndexedSpace& own = index.info().space(space);
  std::vector<LayerOverview> layers;
  for (const Index layer : own.layers) {
    task.report({"Reading the layers", std::ssize(layers), std::ssize(own.layers)});
    const GroupRecord group = index.record({space, layer});
    WindowCache windows(index);
    LayerOverview& overview = layers.emplace_back(LayerOverview{layer});
    std::vector<float> densities(own.size);
    for (Index i = 0; i < own.size; ++i) {
      overview.units.push_back(classify_unit({space, layer, i}, group.units[i], windows));
      densities[i] = density_of(group.sums.counts_of(i));
    }
    std::ranges::sort(densities);
    overview.median_density = (densities[(own.size - 1) / 2] + densities[own.size / 2]) / 2;
    std::ranges::stable_sort(overview.units, {}, [](const ClassifiedUnit& unit) {
      return std::tuple(unit.kind, unit.kind == UnitKind::Varied ? unit.agreeing : -unit.agreeing,
                        -unit.max);
    });
  }
  return layers;
}

}  // namespace residua
