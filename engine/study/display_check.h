#pragma once

#include "engine/study/sample.h"

namespace residua::study {

/// Whether something that raters see, other than the words, tells two arms apart. It names the
/// pair and the feature that come nearest, but not which way round, so it unblinds no item.
struct DisplayCheck {
  Index a = 0;
  Index b = 0;
  std::string feature;  ///< "how much of the text is shaded". Empty if no feature varies at all.
  /// Of a threshold on the best feature, cross-validated and balanced, so that 0.5 is chance.
  double accuracy = 0.5;
  /// The Kolmogorov-Smirnov bound, times the number of features and pairs that were tried.
  double p = 1;
  bool is_of_shading = false;  ///< Marking only the peak would remove this feature.

  bool fires() const { return p < 0.05; }
};

/// `secrets` belong to the first of the items.
DisplayCheck check_display(const std::vector<Item>& items, const std::vector<Secret>& secrets,
                           Index arms);
/// What the check found, in a sentence. Empty for a study of one arm.
std::string finding_of(const DisplayCheck& check, const Plan& plan);

}  // namespace residua::study
