#pragma once

#include <array>

#include "engine/study/seeds.h"
#include "engine/study/study.h"

namespace residua::study {

/// The upper ends of the spectrum's bands, as shares of a neuron's maximum. The first is silence.
constexpr std::array kBandEnds{0.0, 0.125, 0.25, 0.5, 0.75, 1.0};
/// The same bands by rank: after silence, each holds tokens that are among the highest so many.
constexpr std::array kBandRanks{1.0, 1.0, 0.1, 0.01, 0.001, 0.0001};
using Spectrum = std::array<Proportion, kBandEnds.size()>;

/// Bang's index, and the number of units that it rests on.
struct Guessing : Estimate {
  Index units = 0;
};

/// "Yes" is interpretable or, in the intruder task, found. Unless it is by rater, a share counts
/// each neuron once, by the strict majority of its answers.
struct ArmResult {
  Proportion share;
  SeedShares by_seed;
  Proportion one_token;          ///< Of the sampled units, with no rater. NaN if it is not known.
  Proportion counting_excluded;  ///< As failures.
  Proportion counting_late;
  Index rated = 0;      ///< Neurons that were answered or skipped.
  Index ties = 0;       ///< They count as no.
  Index skips = 0;      ///< Answers, not neurons.
  double chance = NAN;  ///< In the intruder task, the share that raters who guess would get.
  std::vector<Proportion> by_rater;
  std::map<Index, Proportion> by_layer;
  double median_seconds = NAN;
  Index timed = 0;  ///< The answers that the median rests on, of `answers`.
  Index answers = 0;
  Guessing blinding;
  std::vector<Guessing> blinding_by_rater;
  /// The share of examples that do not fit the rule, before and after the LN.
  std::array<Spectrum, 2> misfits;
  std::array<Spectrum, 2> misfits_by_rank;
};

/// Arm `a` minus arm `b`.
struct Comparison {
  Index a = 0;
  Index b = 0;
  Estimate difference;
  double fisher_p = NAN;
  double p = NAN;  ///< Fisher's, unless an arm has several seeds.
  double holm_p = NAN;
  Stratified by_rater;

  Comparison reversed() const;
};

struct PairAgreement : Agreement {
  Index a = 0;
  Index b = 0;
};

struct ItemResult {
  Votes votes;
  std::vector<const Rating*> rules;  ///< Those that state one.
};

/// What the answers of some of the raters give.
struct Findings {
  std::vector<bool> counts;  ///< For each rater.
  std::vector<ArmResult> arms;
  std::vector<Comparison> comparisons;  ///< In each, `a` is the earlier arm.
  std::vector<ItemResult> items;        ///< Attention checks are not among them.
  Agreement agreement;

  /// `a` minus `b`, if they were compared.
  std::optional<Comparison> between(Index a, Index b) const;
};

/// The main findings leave out raters who failed the attention checks and, if any person's answers
/// remain, models and scripts. Studies before format 3 planned to pool those with people, and still
/// do. It points into the study.
struct Report : Findings {
  const Study& study;
  std::vector<RaterProgress> raters;
  std::vector<PairAgreement> pairs;
  /// These three are there if both people and models answered.
  std::optional<Findings> people;
  std::optional<Findings> models;
  Agreement people_with_models;           ///< Of each group's majority.
  std::optional<Findings> with_excluded;  ///< If the attention checks left a rater out.
  Agreement with_one_token;               ///< Of the raters' majority and that baseline.
  /// The mean of the arms' blinding indexes, which always naming one arm does not raise.
  Estimate guessing;
  DisplayCheck display;

  /// The treatment minus the baseline.
  std::optional<Comparison> primary(const Findings& findings) const;
  bool has_late_answers() const;
  bool has_several_layers() const;
};

/// Both throw until the study is unblinded.
Report analyse(const Study& study);
bool says_yes(const Study& study, const Rating& rating);

/// Makes a rule the label of its item's neuron. The neuron's note is kept, and gains its source.
void adopt_rule(const Study& study, const Rating& rating);
/// The first rule of each interpretable neuron that has no label yet. Returns how many.
Index adopt_rules(const Report& report);

}  // namespace residua::study
