#include "engine/units/scan/window_batch.h"

#include "engine/units/index/unit_record.h"

namespace residua {

WindowBatch::WindowBatch(std::vector<CutWindow> cut, std::uint64_t seed) : windows(std::move(cut)) {
  constexpr Index kBand = kSketchRows / kSketchBands;
  std::vector<std::vector<ops::SketchTerm>> by_sketch_row(kSketchRows);
  for (const CutWindow& window : windows) {
    const auto first = static_cast<std::int32_t>(rows());
    const auto end = static_cast<std::int32_t>(first + window.ids.size());
    const auto counted = static_cast<std::int32_t>(end - window.places.size());
    ids.push_back(window.id());
    bounds.push_back({first, counted, end});
    for (std::int32_t row = first; row < end; ++row) {
      keys.push_back(context_key(window.ids, row - first, seed));
      priorities.push_back(static_cast<std::int32_t>(keys.back() >> 40));
      if (row < counted) continue;
      for (Index band = 0; band < kSketchBands; ++band) {
        const std::uint64_t bits = window.places[row - counted] >> (16 * band);
        by_sketch_row[band * kBand + (bits >> 1) % kBand].push_back((bits & 1) != 0 ? row : ~row);
      }
      by_sketch_row.back().push_back(row);
    }
  }
  term_starts.push_back(0);
  for (const auto& own : by_sketch_row) {
    terms.insert(terms.end(), own.begin(), own.end());
    term_starts.push_back(static_cast<std::int32_t>(terms.size()));
  }
}

void WindowBatch::add_ones(std::span<double> sketch) const {
  for (Index row = 0; row < kSketchRows; ++row) {
    for (Index i = term_starts[row]; i < term_starts[row + 1]; ++i)
      sketch[row] += terms[i] < 0 ? -1 : 1;
  }
}

}  // namespace residua
