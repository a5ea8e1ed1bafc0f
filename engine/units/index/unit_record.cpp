#include "engine/units/index/unit_record.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numeric>

#include "engine/compute/cpu/survey.h"

namespace residua {
namespace {

constexpr int kLeastLevel = 2 * (127 - 100);
constexpr float kAnyPriority = 1 << 24;
constexpr Index kSampleSlot = UnitRecord::kSampleReach.before + 1 + UnitRecord::kSampleReach.after;
constexpr Index kSamplesOfOneSign = levels::kKept * UnitRecord::kSamples + UnitRecord::kSilent;
constexpr Index kMostSamples = kSamplesOfOneSign + levels::kKept * UnitRecord::kSamples;

// A step is 2^-13. It is finer if the largest value would have fewer than 11 bits, and coarser if
// the values would not fit in 16. They are counted from zero, unless only another centre fits them.
void choose_steps(Example& example, cpu::Extremes values) {
  constexpr float kMostSteps = 32766;
  const float largest = std::max({-values.least, values.most, 0x1p-100F});
  const float highest_bit = levels::from_bits(levels::size_bits(largest) & 0x7F800000);
  const float scale =
      std::min({std::max(0x1p13F, 1024 / highest_bit),
                kMostSteps / std::max(values.most / 2 - values.least / 2, 0x1p-100F)});
  example.scale_bits = static_cast<std::uint16_t>(levels::size_bits(scale) >> 16);
  if (largest * example.scale() > kMostSteps)
    example.centre =
        static_cast<std::int16_t>((values.most / 2 + values.least / 2) * example.scale());
}

// Keeps the best `room` of `all[begin, end)`, no two of them near-duplicates. An example takes the
// slot of the one that it displaces, or else the one that `free_offset` gives.
template <class Better, class FreeOffset>
Example* keep_best(std::vector<Example>& all, Index begin, Index end, Index room, Example example,
                   Better better, FreeOffset free_offset) {
  const bool full = end - begin >= room;
  if (full && !better(example, all[end - 1])) return nullptr;
  auto rival = std::find_if(all.begin() + begin, all.begin() + end, [&](const Example& each) {
    return each.key == example.key || each.window == example.window;
  });
  if (rival == all.begin() + end && full) --rival;
  const bool displaces = rival != all.begin() + end;
  if (displaces && !better(example, *rival)) return nullptr;
  example.offset = displaces ? rival->offset : static_cast<std::uint16_t>(free_offset());
  const auto place = std::upper_bound(all.begin() + begin, rival, example, better);
  if (!displaces) return &*all.insert(place, example);
  std::move_backward(place, rival, rival + 1);
  return &(*place = example);
}

// Growing by doubling would waste a third of a scan's largest store.
template <class T>
void make_room(std::vector<T>& all, Index needed, Index usual, Index most) {
  if (needed > static_cast<Index>(all.capacity())) all.reserve(needed <= usual ? usual : most);
}

}  // namespace

std::vector<float> activations_of(const Example& example, std::span<const std::int16_t> steps) {
  std::vector<float> values(steps.size());
  std::ranges::transform(steps, values.begin(), [&](std::int16_t count) {
    return count == cpu::kNotANumber ? NAN
                                     : static_cast<float>(count + example.centre) / example.scale();
  });
  values[example.before] = example.value;
  return values;
}

int lowest_level_beside(int highest) { return std::max(highest + 1 - levels::kKept, kLeastLevel); }

UnitRecord::UnitRecord(Index window)
    : strongest_slot_(std::min(window, kStrongestReach.before + 1 + kStrongestReach.after)) {}

bool UnitRecord::offer_strongest(const Example& example, std::span<const float> activations,
                                 Index first) {
  strongest_.reserve(kStrongest);
  Example* const kept = keep_best(
      strongest_, 0, std::ssize(strongest_), kStrongest, example,
      [](const Example& a, const Example& b) {
        return a.value > b.value || (a.value == b.value && a.window < b.window);
      },
      [&] { return std::ssize(strongest_) * strongest_slot_; });
  if (kept != nullptr) keep_activations(*kept, kStrongestReach, activations, first);
  return kept != nullptr;
}

bool UnitRecord::offer_sample(const Example& example, std::span<const float> activations,
                              Index first) {
  if (example.level != 0) {
    const int sign = example.level > 0 ? 1 : -1;
    const int size = sign * example.level;
    if (size < lowest_level(sign)) return false;
    if (size >= lowest_level(sign) + levels::kKept) {
      std::erase_if(samples_, [&](const Example& each) {
        return sign * each.level > 0 && sign * each.level <= size - levels::kKept;
      });
    }
  }
  const auto own = std::ranges::equal_range(samples_, example.level, {}, &Example::level);
  const Index begin = own.begin() - samples_.begin();
  const Index count = std::ssize(own);
  const Index room = example.level == 0 ? kSilent : kSamples;
  if (count < room) make_room(samples_, std::ssize(samples_) + 1, kSamplesOfOneSign, kMostSamples);
  Example* const kept = keep_best(
      samples_, begin, begin + count, room, example,
      [](const Example& a, const Example& b) {
        return std::pair(a.key, a.window) < std::pair(b.key, b.window);
      },
      [&] { return free_sample_offset(); });
  if (kept != nullptr) keep_activations(*kept, kSampleReach, activations, first);
  return kept != nullptr;
}

Index UnitRecord::free_sample_offset() const {
  const Index first = kStrongest * strongest_slot_;
  std::bitset<kMostSamples + 1> taken;
  for (const Example& each : samples_) taken[(each.offset - first) / kSampleSlot] = true;
  Index slot = 0;
  while (taken[slot]) ++slot;
  return first + slot * kSampleSlot;
}

void UnitRecord::keep_activations(Example& example, Reach reach, std::span<const float> activations,
                                  Index first) {
  const Index own = example.position - first;
  example.before = static_cast<std::uint8_t>(std::min(own, reach.before));
  example.after =
      static_cast<std::uint8_t>(std::min(std::ssize(activations) - own - 1, reach.after));
  const Index first_sample = kStrongest * strongest_slot_;
  make_room(steps_, example.offset + example.count(),
            first_sample + kSamplesOfOneSign * kSampleSlot,
            first_sample + kMostSamples * kSampleSlot);
  steps_.resize(steps_.capacity());
  // The token's own value is kept exactly, and does not coarsen the others.
  const auto kept = activations.subspan(own - example.before, example.count());
  if (example.scale_bits == 0)
    choose_steps(example, cpu::extremes_of(kept.last(example.after),
                                           cpu::extremes_of(kept.first(example.before))));
  cpu::round_to_steps(kept, example.scale(), example.centre, &steps_[example.offset]);
  steps_[example.offset + example.before] = 0;
}

void UnitRecord::offer(const UnitExamples& examples) {
  for (const FullExample& each : examples.strongest)
    offer_strongest(each, each.activations, each.first());
  for (const FullExample& each : examples.samples)
    offer_sample(each, each.activations, each.first());
}

UnitExamples UnitRecord::examples() const {
  const auto in_full = [&](const std::vector<Example>& some) {
    std::vector<FullExample> full(some.size());
    std::ranges::transform(some, full.begin(), [&](const Example& each) {
      return FullExample{each, activations_of(each, steps_of(each))};
    });
    return full;
  };
  return {in_full(strongest_), in_full(samples_)};
}

void UnitRecord::mark_saved() {
  for (Example& each : strongest_) each.is_saved = true;
  for (Example& each : samples_) each.is_saved = true;
}

void UnitRecord::prefetch() const {
  for (const Example& each : strongest_) __builtin_prefetch(&each);
  for (const Example& each : samples_) __builtin_prefetch(&each);
}

int UnitRecord::lowest_level(int sign) const {
  return lowest_level_beside(
      samples_.empty() ? 0 : sign * (sign > 0 ? samples_.back() : samples_.front()).level);
}

void UnitRecord::write_bars(float* bars, ValueRange range) const {
  using namespace levels;
  std::fill_n(bars, kBars, kAnyPriority);
  const float least = range == ValueRange::Sparse ? level_edge(kLeastLevel) : -INFINITY;
  bars[kPeakBar] = std::ssize(strongest_) < kStrongest ? least : strongest_.back().value;
  bars[kPositiveBars] = level_edge(lowest_level(1));
  bars[kNegativeBars] = range == ValueRange::Signed ? level_edge(lowest_level(-1)) : INFINITY;
  for (Index first = 0; first < std::ssize(samples_);) {
    const int level = samples_[first].level;
    const Index last = first + (level == 0 ? kSilent : kSamples) - 1;
    if (last >= std::ssize(samples_) || samples_[last].level != level) {
      ++first;
      continue;
    }
    const int slot =
        level == 0 ? kSilentBar
                   : (level > 0 ? kPositiveBars : kNegativeBars) + 1 + std::abs(level) % kKept;
    bars[slot] = static_cast<float>(static_cast<std::int32_t>(samples_[last].key >> 40));
    first = last + 1;
  }
}

float density_of(std::span<const Index> counts) {
  const double above = std::accumulate(counts.begin() + levels::kSideBins, counts.end(), 0.0);
  return static_cast<float>(above / std::accumulate(counts.begin(), counts.end(), 0.0));
}

void GroupSums::add(const GroupSums& more) {
  std::ranges::transform(counts, more.counts, counts.begin(), std::plus());
  std::ranges::transform(sketch, more.sketch, sketch.begin(), std::plus());
}

}  // namespace residua
