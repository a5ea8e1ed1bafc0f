#pragma once

#include <array>

#include "engine/study/statistics.h"
#include "engine/study/study.h"

namespace residua::study {

/// The upper ends of the spectrum's bands, as shares of a neuron's maximum. The first is silence.
constexpr std::array kBandEnds{0.0, 0.125, 0.25, 0.5, 0.75, 1.0};
using Spectrum = std::array<Proportion, kBandEnds.size()>;

/// "Yes" is interpretable or, in the intruder task, found. Unless it is by rater, a share counts
/// each neuron once, by the strict majority of its answers.
struct ArmResult {
  Proportion share;
  Proportion counting_excluded;  ///< As failures.
  Proportion counting_late;
  Index rated = 0;      ///< Neurons that were answered or skipped.
  Index ties = 0;       ///< They count as no.
  Index skips = 0;      ///< Answers, not neurons.
  double chance = NAN;  ///< In the intruder task, the share that raters who guess would get.
  std::vector<Proportion> by_rater;
  std::map<Index, Proportion> by_layer;
  double median_seconds = NAN;
  Estimate blinding;  ///< Bang's index.
  Index guessed = 0;
  /// The share of examples that do not fit the rule, before and after the LN.
  std::array<Spectrum, 2> misfits;
};

struct Comparison {
  Index a = 0;
  Index b = 0;
  Estimate difference;
  double fisher_p = NAN;
  double holm_p = NAN;
  Stratified by_rater;
};

struct PairAgreement : Agreement {
  Index a = 0;
  Index b = 0;
};

struct ItemResult {
  Votes votes;
  std::vector<const Rating*> rules;  ///< Those that state one.
};

/// It points into the study.
struct Report {
  const Study& study;
  std::vector<ArmResult> arms;
  std::vector<Comparison> comparisons;
  std::vector<RaterProgress> raters;
  Agreement agreement;
  std::vector<PairAgreement> pairs;
  std::vector<ItemResult> items;

  bool says_yes(const Rating& rating) const;
  bool has_late_answers() const;
};

/// Throws until the study is unblinded.
Report analyse(const Study& study);

/// Makes a rule the label of its item's neuron. The neuron's note is kept, and gains its source.
void adopt_rule(const Study& study, const Rating& rating);
/// The first rule of each interpretable neuron that has no label yet. Returns how many.
Index adopt_rules(const Report& report);

}  // namespace residua::study
