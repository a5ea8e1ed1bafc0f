#pragma once

#include "engine/compute/backend.h"
#include "engine/units/index/unit_record.h"
#include "engine/units/scan/windows.h"

namespace residua {

/// What every unit needs to know of a window's tokens, the start token left out.
struct KeyedWindow {
  KeyedWindow(CutWindow cut, std::uint64_t seed);

  CutWindow window;
  Index id;
  Index skipped;  ///< 1 if there is a start token.
  std::vector<std::uint64_t> keys;
  std::vector<std::int32_t> priorities;
  std::vector<std::int32_t> buckets;  ///< As `ops::Survey` takes them.
};

/// Keeps one group's record as the windows go by. The backend counts, and picks out the units that
/// a window matters to; only their columns come back.
class GroupScanner {
 public:
  /// `first_unit` is the first unit's number for its salt. `record` is empty, or what an earlier
  /// scan left.
  GroupScanner(Backend& backend, Index first_unit, Index size, bool samples_negatives,
               GroupRecord record);

  /// `x` has a row for each position of the window.
  void add(const ConstMatrixRef& x, const KeyedWindow& keyed);
  /// Brings in the backend's sums, which are float32 and so count exactly only to 2^24.
  const GroupRecord& record();

 private:
  void select(Index unit, std::span<const float> column, const KeyedWindow& keyed);
  void upload_bars();

  Backend& backend_;
  Index size_;
  Index first_unit_;
  bool samples_negatives_;
  GroupRecord record_;
  std::vector<float> bars_;
  Tensor device_bars_;
  Tensor counts_;
  Tensor sketch_;
};

}  // namespace residua
