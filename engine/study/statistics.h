#pragma once

#include <span>
#include <vector>

#include "engine/core/estimate.h"
#include "engine/core/types.h"

// Intervals are at 95%, tests are two-sided, and whatever is undefined is NaN.

namespace residua::study {

/// `a` minus `b`, by Newcombe's hybrid score method.
Estimate newcombe(const Proportion& a, const Proportion& b);
double fisher_exact(const Proportion& a, const Proportion& b);
/// Holm's adjustment, among those that are defined.
std::vector<double> holm(const std::vector<double>& p);

/// One rater's answers on two arms. The sums may be of weights.
struct Stratum {
  double yes_a = 0;
  double n_a = 0;
  double yes_b = 0;
  double n_b = 0;
  Index answers = 0;  ///< Not weighted.
};

struct Stratified {
  Estimate difference;  ///< Mantel and Haenszel's, with Sato's variance.
  double p = NAN;       ///< Cochran, Mantel and Haenszel's test, with no continuity correction.
};

Stratified mantel_haenszel(std::span<const Stratum> strata);

struct Votes {
  Index yes = 0;
  Index all = 0;

  bool is_majority() const { return 2 * yes > all; }
};

struct Agreement {
  Index items = 0;
  double raw = NAN;
  double kappa = NAN;
  double ac1 = NAN;  ///< Gwet's.
};

/// Over the items that have two votes or more, with Fleiss's kappa.
Agreement agreement_among(std::span<const Votes> items);
/// Of two raters, with Cohen's kappa.
Agreement agreement_between(std::span<const std::pair<bool, bool>> items);

/// Bang's blinding index: the mean of guesses that score 1 if right, 0 for "don't know", and
/// `wrong` otherwise. The interval is Bang's normal one after adding about two right and two wrong
/// guesses, as Agresti and Coull do. Without them it is too narrow when guesses are few or alike.
Estimate blinding_index(std::span<const double> scores, double wrong = -1);
double median_of(std::vector<double> values);

}  // namespace residua::study
