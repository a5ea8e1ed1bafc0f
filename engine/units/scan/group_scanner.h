#pragma once

#include "engine/compute/backend.h"
#include "engine/units/index/unit_record.h"
#include "engine/units/scan/window_batch.h"

namespace residua {

/// Keeps one group's record as the windows go by. The backend adds up the sums, and copies out the
/// windows that a unit may want; the host selects examples from those.
class GroupScanner {
 public:
  /// `first_salt` is the first unit's number for its salt. `bars` is where this keeps the units'
  /// bars on the host, and `device_bars` is where its owner copies them.
  GroupScanner(Backend& backend, std::vector<UnitRecord> units, Index first_salt, ValueRange range,
               std::span<float> bars, const ConstMatrixRef& device_bars);

  std::span<UnitRecord> units() { return units_; }

  /// Of the activations `x`. The caller says where the copies go.
  ops::Survey survey_of(const ConstMatrixRef& x, const WindowBatch& batch) const;
  /// From that survey's `places` and `copies`, once they are in the host's memory.
  void select(const WindowBatch& batch, const Index* places, const float* copies);

  /// Since they were last cleared. The backend's are float32, and so count exactly only to 2^24.
  GroupSums sums() const;
  void clear_sums() const;

 private:
  void select_window(Index unit, const WindowBatch& batch, Index window, const float* activations);

  Backend& backend_;
  std::vector<UnitRecord> units_;
  Index first_salt_;
  ValueRange range_;
  std::span<float> bars_;
  ConstMatrixRef device_bars_;
  Tensor counts_;
  Tensor sketch_;
};

}  // namespace residua
