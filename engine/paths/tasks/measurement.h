#pragma once

#include <string>

#include "engine/core/means.h"

namespace residua {

/// A task's metric on each of its rows. Each list has NaN for a row that has not been run yet, or
/// that was not run in that way.
struct Measurement {
  /// Below this accuracy, the model is said to fail the task.
  static constexpr float kLeastAccuracy = 0.7F;

  std::vector<float> clean;
  std::vector<float> corrupt;
  std::vector<float> after;    ///< On the clean prompt, with any interventions and circuit.
  std::vector<float> correct;  ///< As `Score` has it.
  std::vector<float> correct_after;
  bool is_changed = false;  ///< Otherwise `after` is `clean`.
  Index rows_done = 0;
  Index rows_alone = 0;  ///< Those whose mean ablation had no other row to take means over.

  /// With NaN for each of this many rows.
  static Measurement blank(Index rows, bool is_changed = false);

  Index size() const { return std::ssize(clean); }
  /// Clean minus corrupt, for each row.
  std::vector<float> gaps() const { return differences(clean, corrupt); }
  /// Whether the clean and corrupt means are too close for one to be measured against the other.
  bool has_no_gap() const;
  /// The mean of `changes` as a share of the gap between those means. NaN if there is no gap.
  Mean share_of_gap(std::span<const float> changes) const;
  /// 0 if `after` is as the corrupt prompts, and 1 if it is as the clean.
  Mean faithfulness() const { return share_of_gap(differences(after, corrupt)); }

  bool fails() const { return average(correct).value < kLeastAccuracy; }
  /// Whatever makes results on this task hard to trust, in whole sentences.
  std::vector<std::string> warnings() const;
};

}  // namespace residua
