#include "engine/units/index/unit_record.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace residua {
namespace {

constexpr int kLeastLevel = 2 * (127 - 100);
constexpr float kAnyPriority = 1 << 24;

// Keeps the best `room` of `all[begin, end)`, no two of them near-duplicates.
template <class Better>
Example* offer(std::vector<Example>& all, Index begin, Index end, Index room,
               const Example& example, Better better) {
  const bool full = end - begin >= room;
  if (full && !better(example, all[end - 1])) return nullptr;
  auto rival = std::find_if(all.begin() + begin, all.begin() + end, [&](const Example& each) {
    return each.key == example.key || each.window == example.window;
  });
  if (rival == all.begin() + end && full) --rival;
  if (rival != all.begin() + end) {
    if (!better(example, *rival)) return nullptr;
    // It takes the rival's memory, and moves up from its place.
    *rival = example;
    const auto place = std::upper_bound(all.begin() + begin, rival, example, better);
    std::rotate(place, rival, rival + 1);
    return &*place;
  }
  return &*all.insert(std::upper_bound(all.begin() + begin, all.begin() + end, example, better),
                      example);
}

}  // namespace

Example* UnitRecord::offer_strongest(const Example& example) {
  strongest.reserve(kStrongest);
  return offer(strongest, 0, std::ssize(strongest), kStrongest, example,
               [](const Example& a, const Example& b) {
                 return a.value > b.value || (a.value == b.value && a.window < b.window);
               });
}

void UnitRecord::prefetch() const {
  for (const Example& each : samples) __builtin_prefetch(&each);
}

int UnitRecord::lowest_level(int sign) const {
  const int highest =
      samples.empty() ? 0 : sign * (sign > 0 ? samples.back() : samples.front()).level;
  return std::max(highest + 1 - levels::kKept, kLeastLevel);
}

Example* UnitRecord::offer_sample(const Example& example) {
  if (example.level != 0) {
    const int sign = example.level > 0 ? 1 : -1;
    const int size = sign * example.level;
    if (size < lowest_level(sign)) return nullptr;
    if (size >= lowest_level(sign) + levels::kKept) {
      std::erase_if(samples, [&](const Example& each) {
        return sign * each.level > 0 && sign * each.level <= size - levels::kKept;
      });
    }
  }
  // Growing by doubling would waste a third of a scan's largest store.
  if (samples.size() == samples.capacity()) samples.reserve(samples.size() + 8);
  const auto own = std::ranges::equal_range(samples, example.level, {}, &Example::level);
  return offer(samples, own.begin() - samples.begin(), own.end() - samples.begin(),
               example.level == 0 ? kSilent : kSamples, example,
               [](const Example& a, const Example& b) {
                 return std::pair(a.key, a.window) < std::pair(b.key, b.window);
               });
}

void UnitRecord::merge(const UnitRecord& other) {
  for (const Example& each : other.strongest) offer_strongest(each);
  for (const Example& each : other.samples) offer_sample(each);
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
}

void UnitRecord::write_bars(float* bars, bool samples_negatives) const {
  using namespace levels;
  std::fill_n(bars, kBars, kAnyPriority);
  bars[kPeakBar] = std::ssize(strongest) < kStrongest ? -INFINITY : strongest.back().value;
  bars[kPositiveBars] = level_edge(lowest_level(1));
  bars[kNegativeBars] = samples_negatives ? level_edge(lowest_level(-1)) : INFINITY;
  for (Index i = 0; i < std::ssize(samples); ++i) {
    const int level = samples[i].level;
    const Index first = i + 1 - (level == 0 ? kSilent : kSamples);
    if (first < 0 || samples[first].level != level) continue;
    const int slot =
        level == 0 ? kSilentBar
                   : (level > 0 ? kPositiveBars : kNegativeBars) + 1 + std::abs(level) % kKept;
    bars[slot] = static_cast<float>(samples[i].key >> 40);
  }
}

float UnitRecord::density() const {
  const double above = std::accumulate(counts.begin() + levels::kSideBins, counts.end(), 0.0);
  return static_cast<float>(above / std::accumulate(counts.begin(), counts.end(), 0.0));
}

}  // namespace residua
