#include "engine/units/scan/group_scanner.h"

#include <algorithm>

#include "engine/compute/cpu/survey.h"
#include "engine/compute/parallel.h"

namespace residua {
namespace {

// A window's one offer for each level, the silent one included: its token of the lowest key.
class Offers {
 public:
  struct Offer {
    std::uint64_t key;
    std::int32_t position;
    int level;
  };

  void clear() { all_.clear(); }
  void add(const Offer& offer) {
    const auto rival = std::ranges::find(all_, offer.level, &Offer::level);
    if (rival == all_.end()) {
      all_.push_back(offer);
    } else if (offer.key < rival->key) {
      *rival = offer;
    }
  }
  const std::vector<Offer>& all() const { return all_; }

 private:
  std::vector<Offer> all_;
};

}  // namespace

GroupScanner::GroupScanner(Backend& backend, std::vector<UnitRecord> units, Index first_salt,
                           ValueRange range, std::span<float> bars,
                           const ConstMatrixRef& device_bars)
    : backend_(backend),
      units_(std::move(units)),
      first_salt_(first_salt),
      range_(range),
      bars_(bars),
      device_bars_(device_bars),
      counts_(backend.tensor(std::ssize(units_), levels::kBins)),
      sketch_(backend.tensor(kSketchRows, std::ssize(units_))) {
  for (Index unit = 0; unit < std::ssize(units_); ++unit)
    units_[unit].write_bars(&bars_[unit * levels::kBars], range);
  clear_sums();
}

ops::Survey GroupScanner::survey_of(const ConstMatrixRef& x, const WindowBatch& batch) const {
  return {x,           batch.bounds, batch.priorities, batch.terms, batch.term_starts,
          first_salt_, device_bars_, counts_,          sketch_};
}

void GroupScanner::select(const WindowBatch& batch, const Index* places, const float* copies) {
  constexpr Index kAtOnce = 64;
  const Index windows = std::ssize(batch.windows);
  const Index size = std::ssize(units_);
  parallel_for(ceil_div(size, kAtOnce), backend_.threads(), [&](Index job) {
    const auto places_of = [&](Index unit) { return std::span(places + unit * windows, windows); };
    std::vector<Index> wanting;
    for (Index unit = job * kAtOnce; unit < std::min(size, (job + 1) * kAtOnce); ++unit) {
      if (std::ranges::max(places_of(unit)) >= 0) wanting.push_back(unit);
    }
    for (std::size_t i = 0; i < wanting.size(); ++i) {
      if (i + 1 < wanting.size()) units_[wanting[i + 1]].prefetch();
      for (Index window = 0; window < windows; ++window) {
        if (const Index place = places_of(wanting[i])[window]; place >= 0)
          select_window(wanting[i], batch, window, copies + place);
      }
    }
  });
}

void GroupScanner::select_window(Index unit, const WindowBatch& batch, Index window,
                                 const float* activations) {
  const auto [first, counted, end] = batch.bounds[window];
  const std::span<const float> x(activations, end - first);
  const std::int32_t skipped = counted - first;
  float* const bars = &bars_[unit * levels::kBars];
  const std::int32_t salt = levels::salt_of(first_salt_ + unit);
  thread_local std::vector<std::int32_t> positions;
  thread_local Offers offers;
  if (positions.size() < x.size()) positions.resize(x.size());
  const cpu::Clearing found = cpu::find_clearing(
      bars, x.subspan(skipped), &batch.priorities[counted], salt, positions.data());

  const std::uint64_t* const keys = &batch.keys[first];

  offers.clear();
  for (const std::int32_t after_skipped : std::span(positions).first(found.samples)) {
    const std::int32_t position = skipped + after_skipped;
    const float value = x[position];
    const std::uint64_t key = salted(keys[position], salt);

    if (value <= 0) offers.add({key, position, 0});
    if (value > 0 || (value < 0 && range_ == ValueRange::Signed))
      offers.add({key, position, (value > 0 ? 1 : -1) * levels::level_of(value)});
  }

  const auto example_at = [&](std::int32_t position, int level) {
    return Example{batch.ids[window], salted(keys[position], salt),
                   x[position],       batch.windows[window].ids[position],
                   position,          static_cast<std::int16_t>(level)};
  };
  UnitRecord& record = units_[unit];
  bool changed =
      found.peak >= 0 &&
      record.offer_strongest(example_at(skipped + static_cast<std::int32_t>(found.peak), 0), x);
  for (const Offers::Offer& offer : offers.all())
    changed = record.offer_sample(example_at(offer.position, offer.level), x) || changed;
  if (changed) record.write_bars(bars, range_);
}

GroupSums GroupScanner::sums() const {
  const std::vector<float> counts = backend_.download(counts_);
  return {{counts.begin(), counts.end()}, backend_.download(sketch_)};
}

void GroupScanner::clear_sums() const {
  for (const Tensor& sums : {counts_, sketch_})
    backend_.run(
        ops::Combine{ConstMatrixRef(backend_.zeros(1, sums.cols)).repeated(sums.rows), sums});
}

}  // namespace residua
