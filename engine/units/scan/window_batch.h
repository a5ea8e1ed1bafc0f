#pragma once

#include "engine/compute/ops.h"
#include "engine/units/scan/windows.h"

namespace residua {

/// Windows that run together, and what every unit needs to know of their tokens. The lists have a
/// row for each position, end to end, as `ops::Survey` takes them.
struct WindowBatch {
  WindowBatch(std::vector<CutWindow> cut, std::uint64_t seed);

  /// Adds the sketch of a unit that is always 1.
  void add_ones(std::span<double> sketch) const;
  Index rows() const { return std::ssize(keys); }

  std::vector<CutWindow> windows;
  std::vector<Index> ids;
  std::vector<ops::SurveyWindow> bounds;
  std::vector<std::uint64_t> keys;
  std::vector<std::int32_t> priorities;
  std::vector<ops::SketchTerm> terms;
  std::vector<std::int32_t> term_starts;
};

}  // namespace residua
