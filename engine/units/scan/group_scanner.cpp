#include "engine/units/scan/group_scanner.h"

#include <algorithm>

#include "engine/compute/parallel.h"

namespace residua {
namespace {

// Tokens, the last included, that two examples share if they are near-duplicates.
constexpr Index kContext = 8;
// Activations kept before and after the token. In a window of 128 the strongest keep all before.
constexpr std::pair<Index, Index> kRoundStrongest{127, 16};
constexpr std::pair<Index, Index> kRoundSample{17, 6};

void fill(Example* example, std::span<const float> column, std::pair<Index, Index> round) {
  if (example == nullptr) return;
  example->first = static_cast<std::int32_t>(std::max<Index>(example->position - round.first, 0));
  // Room for any that may take its place, so that the heap does not churn.
  example->activations.reserve(std::min(round.first + round.second + 1, std::ssize(column)));
  example->activations.assign(
      column.begin() + example->first,
      column.begin() + std::min(example->position + round.second + 1, std::ssize(column)));
}

}  // namespace

KeyedWindow::KeyedWindow(CutWindow cut, std::uint64_t seed)
    : window(std::move(cut)),
      id(window.id()),
      skipped(std::ssize(window.ids) - std::ssize(window.places)) {
  for (Index position = skipped; position < std::ssize(window.ids); ++position) {
    std::uint64_t key = mixed(seed, 0);
    for (Index i = std::max<Index>(position + 1 - kContext, 0); i <= position; ++i)
      key = mixed(key, window.ids[i]);
    keys.push_back(key);
    priorities.push_back(static_cast<std::int32_t>(key >> 40));
    constexpr Index kBand = kSketchRows / kSketchBands;
    for (Index band = 0; band < kSketchBands; ++band) {
      const std::uint64_t bits = window.places[position - skipped] >> (16 * band);
      const auto row =
          static_cast<std::int32_t>(band * kBand + static_cast<Index>((bits >> 1) % kBand));
      buckets.push_back((bits & 1) != 0 ? row : ~row);
    }
    buckets.push_back(kSketchRows - 1);
  }
}

GroupScanner::GroupScanner(Backend& backend, Index first_unit, Index size, bool samples_negatives,
                           GroupRecord record)
    : backend_(backend),
      size_(size),
      first_unit_(first_unit),
      samples_negatives_(samples_negatives),
      record_(std::move(record)),
      bars_(size * levels::kBars),
      device_bars_(backend.tensor(size, levels::kBars)),
      counts_(backend.zeros(size, levels::kBins)),
      sketch_(backend.zeros(kSketchRows, size)) {
  record_.units.resize(size);
  record_.sketch.resize(kSketchRows * size);
  for (Index unit = 0; unit < size; ++unit)
    record_.units[unit].write_bars(&bars_[unit * levels::kBars], samples_negatives);
  upload_bars();
}

void GroupScanner::upload_bars() {
  backend_.copy_in(bars_.data(), device_bars_.data, std::ssize(bars_) * 4);
}

void GroupScanner::add(const ConstMatrixRef& x, const KeyedWindow& keyed) {
  const Tensor wanted = backend_.tensor(1, size_);
  backend_.run(ops::Survey{x.row_range(keyed.skipped, x.rows - keyed.skipped), keyed.priorities,
                           keyed.buckets, first_unit_, device_bars_, counts_, sketch_, wanted});
  const std::vector<float> flags = backend_.download(wanted);
  std::vector<std::int32_t> units;
  for (std::int32_t unit = 0; unit < size_; ++unit) {
    if (flags[unit] != 0) units.push_back(unit);
  }
  if (units.empty()) return;
  const Index count = std::ssize(units);
  const Tensor picked = backend_.tensor(count, x.rows);
  backend_.run(ops::Gather{x.transposed(), units, picked});
  // Kept, since fresh memory of this size costs more than the copy.
  thread_local std::vector<float> kept;
  kept.resize(std::max(std::ssize(kept), count * x.rows));
  backend_.copy_out(picked.data, kept.data(), count * x.rows * 4);
  const std::span<const float> columns = kept;
  constexpr Index kAtOnce = 64;
  parallel_for(ceil_div(count, kAtOnce), backend_.threads(), [&](Index job) {
    for (Index i = job * kAtOnce; i < std::min(count, (job + 1) * kAtOnce); ++i)
      select(units[i], columns.subspan(i * x.rows, x.rows), keyed);
  });
  upload_bars();
}

void GroupScanner::select(Index unit, std::span<const float> column, const KeyedWindow& keyed) {
  UnitRecord& record = record_.units[unit];
  float* const bars = &bars_[unit * levels::kBars];
  record.prefetch();
  const std::int32_t salt = levels::salt_of(first_unit_ + unit);
  const auto example_at = [&](Index position, int level) {
    return Example{keyed.id,
                   keyed.keys[position - keyed.skipped] ^ static_cast<std::uint64_t>(salt) << 40,
                   column[position],
                   keyed.window.ids[position],
                   static_cast<std::int32_t>(position),
                   level};
  };
  // The window's one offer for each level, the silent one included.
  thread_local std::vector<Example> offers;
  offers.clear();
  const auto offer = [&](Index position, int level) {
    const Example example = example_at(position, level);
    const auto rival = std::ranges::find(offers, level, &Example::level);
    if (rival == offers.end()) {
      offers.push_back(example);
    } else if (example.key < rival->key) {
      *rival = example;
    }
  };
  const levels::Sieve sieve = levels::sieve_of(bars);
  Index peak = keyed.skipped;
  for (Index position = keyed.skipped; position < std::ssize(column); ++position) {
    const float x = column[position];
    const std::int32_t priority = keyed.priorities[position - keyed.skipped] ^ salt;
    if (sieve.passes(x, priority) == 0 || !levels::clears(bars, x, priority)) continue;
    if (x > column[peak]) peak = position;
    if (x <= 0) offer(position, 0);
    if (x > 0 || (x < 0 && samples_negatives_))
      offer(position, (x > 0 ? 1 : -1) * levels::level_of(x));
  }
  for (const Example& example : offers) fill(record.offer_sample(example), column, kRoundSample);
  if (column[peak] >= bars[levels::kPeakBar])
    fill(record.offer_strongest(example_at(peak, 0)), column, kRoundStrongest);
  record.write_bars(bars, samples_negatives_);
}

const GroupRecord& GroupScanner::record() {
  const std::vector<float> counts = backend_.download(counts_);
  for (Index i = 0; i < std::ssize(counts); ++i)
    record_.units[i / levels::kBins].counts[i % levels::kBins] += static_cast<Index>(counts[i]);
  std::ranges::transform(record_.sketch, backend_.download(sketch_), record_.sketch.begin(),
                         std::plus());
  for (const Tensor& sums : {counts_, sketch_})
    backend_.run(
        ops::Combine{ConstMatrixRef(backend_.zeros(1, sums.cols)).repeated(sums.rows), sums});
  return record_;
}

}  // namespace residua
