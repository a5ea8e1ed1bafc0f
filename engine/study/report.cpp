#include "engine/study/report.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/units/labels.h"

namespace residua::study {
namespace {

using Ratings = std::vector<const Rating*>;

void count(Proportion& share, double yes) { share = wilson(share.yes + yes, share.n + 1); }

double mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// Skips left out.
std::vector<Ratings> by_item(const Study& study, bool with_late) {
  std::vector<Ratings> all(study.items().size());
  for (const Rating* rating : study.standing(with_late)) {
    if (!rating->skipped) all[rating->item].push_back(rating);
  }
  return all;
}

Votes votes_of(const Report& report, const Ratings& ratings) {
  return {
      std::ranges::count_if(ratings, [&](const Rating* each) { return report.says_yes(*each); }),
      std::ssize(ratings)};
}

// That a strict majority of this many guesses, each right one time in five, is right.
double chance_of_majority(Index votes) {
  double sum = 0;
  double exactly = std::pow(0.8, votes);
  for (Index right = 1; right <= votes; ++right) {
    exactly *= static_cast<double>(votes - right + 1) / static_cast<double>(4 * right);
    if (2 * right > votes) sum += exactly;
  }
  return sum;
}

// A neuron adds its own mean to a band, so that its examples and raters do not pass for more
// neurons than there are.
void add_misfits(ArmResult& arm, const Secret& secret, const Ratings& ratings) {
  std::map<std::pair<bool, Index>, std::vector<double>> bands;
  for (const Rating* rating : ratings) {
    for (std::size_t i = 0; i < rating->fits.size(); ++i) {
      const Drawn& drawn = secret.examples[i];
      const Index band =
          std::lower_bound(kBandEnds.begin(), kBandEnds.end() - 1, drawn.share) - kBandEnds.begin();
      bands[{drawn.after_ln, band}].push_back(rating->fits[i] ? 0 : 1);
    }
  }
  for (const auto& [place, marks] : bands)
    count(arm.misfits.at(place.first ? 1 : 0).at(place.second), mean(marks));
}

void add_blinding(Report& report, const std::vector<Ratings>& ratings) {
  const Plan& plan = report.study.plan();
  // Guessing at random among any number of labels then scores zero.
  const double wrong = -1 / (static_cast<double>(plan.guesses().size()) - 1);
  std::vector<std::vector<double>> scores(plan.arms.size());
  for (std::size_t item = 0; item < ratings.size(); ++item) {
    const Index arm = report.study.key().items[item].arm;
    std::vector<double> own;
    for (const Rating* rating : ratings[item]) {
      if (const auto& guess = rating->guess; guess && plan.asks_guess)
        own.push_back(guess->empty() ? 0 : *guess == plan.arms[arm].label() ? 1 : wrong);
    }
    if (!own.empty()) scores[arm].push_back(mean(own));
  }
  for (std::size_t arm = 0; arm < scores.size(); ++arm) {
    Estimate& index = report.arms[arm].blinding = mean_of(scores[arm]);
    index.low = std::max(index.low, -1.0);
    index.high = std::min(index.high, 1.0);
    report.arms[arm].guessed = std::ssize(scores[arm]);
  }
}

void add_times(Report& report) {
  std::vector<std::map<std::pair<Index, Index>, double>> visits(report.arms.size());
  for (const Rating& rating : report.study.ratings()) {
    if (!rating.late && std::isfinite(rating.seconds))
      visits[report.study.key().items[rating.item].arm][{rating.item, rating.rater}] +=
          rating.seconds;
  }
  for (std::size_t arm = 0; arm < visits.size(); ++arm) {
    std::vector<double> times(visits[arm].size());
    std::ranges::transform(visits[arm], times.begin(),
                           [](const auto& each) { return each.second; });
    report.arms[arm].median_seconds = median_of(times);
  }
}

void add_comparisons(Report& report, const std::vector<Ratings>& ratings) {
  const Plan& plan = report.study.plan();
  // A neuron's answers share a weight of one, so more raters never pass for more neurons.
  std::vector sums(plan.arms.size(), std::vector<Stratum>(plan.raters.size()));
  for (const Ratings& item : ratings) {
    for (const Rating* rating : item) {
      Stratum& sum = sums[report.study.key().items[rating->item].arm][rating->rater];
      const double weight = 1 / static_cast<double>(item.size());
      sum.n_a += weight;
      sum.yes_a += report.says_yes(*rating) ? weight : 0;
      ++sum.answers;
    }
  }
  // Where arms share sizes, like is compared with like.
  const auto has_a_peer = [&](const Arm& arm) {
    return arm.size() && std::ranges::count(plan.arms, arm.size(), &Arm::size) > 1;
  };
  std::vector<double> p;
  for (Index a = 0; a < std::ssize(plan.arms); ++a) {
    for (Index b = a + 1; b < std::ssize(plan.arms); ++b) {
      if (has_a_peer(plan.arms[a]) && has_a_peer(plan.arms[b]) &&
          plan.arms[a].size() != plan.arms[b].size())
        continue;
      std::vector<Stratum> strata = sums[a];
      for (std::size_t rater = 0; rater < strata.size(); ++rater) {
        strata[rater].yes_b = sums[b][rater].yes_a;
        strata[rater].n_b = sums[b][rater].n_a;
        strata[rater].answers += sums[b][rater].answers;
      }
      p.push_back(fisher_exact(report.arms[a].share, report.arms[b].share));
      report.comparisons.push_back({a, b, newcombe(report.arms[a].share, report.arms[b].share),
                                    p.back(), NAN, mantel_haenszel(strata)});
    }
  }
  p = holm(p);
  for (std::size_t i = 0; i < p.size(); ++i) report.comparisons[i].holm_p = p[i];
}

void add_agreement(Report& report, const std::vector<Ratings>& ratings) {
  std::vector<Votes> votes(report.items.size());
  std::ranges::transform(report.items, votes.begin(), &ItemResult::votes);
  report.agreement = agreement_among(votes);
  std::map<std::pair<Index, Index>, std::vector<std::pair<bool, bool>>> shared;
  for (const Ratings& item : ratings) {
    for (const Rating* a : item) {
      for (const Rating* b : item) {
        if (a->rater < b->rater)
          shared[{a->rater, b->rater}].emplace_back(report.says_yes(*a), report.says_yes(*b));
      }
    }
  }
  for (const auto& [pair, answers] : shared)
    report.pairs.push_back({agreement_between(answers), pair.first, pair.second});
}

}  // namespace

bool Report::says_yes(const Rating& rating) const {
  return rating.intruder ? *rating.intruder == study.key().items[rating.item].intruder
                         : rating.interpretable.value_or(false);
}

bool Report::has_late_answers() const {
  return std::ranges::any_of(study.ratings(), &Rating::late);
}

Report analyse(const Study& study) {
  const Key& key = study.key();
  Report report{study};
  report.raters = study.progress();
  report.arms.resize(key.arms.size());
  for (ArmResult& arm : report.arms) arm.by_rater.resize(report.raters.size());
  const std::vector<Ratings> ratings = by_item(study, false);
  const std::vector<Ratings> with_late = by_item(study, true);
  for (std::size_t item = 0; item < ratings.size(); ++item) {
    const Secret& secret = key.items[item];
    ArmResult& arm = report.arms[secret.arm];
    ItemResult& result = report.items.emplace_back();
    result.votes = votes_of(report, ratings[item]);
    if (!with_late[item].empty())
      count(arm.counting_late, votes_of(report, with_late[item]).is_majority() ? 1 : 0);
    if (ratings[item].empty()) continue;
    count(arm.share, result.votes.is_majority() ? 1 : 0);
    arm.ties += 2 * result.votes.yes == result.votes.all ? 1 : 0;
    if (study.plan().task == TaskKind::Intruder) {
      const double own = chance_of_majority(result.votes.all);
      arm.chance = arm.share.n == 1 ? own : std::lerp(arm.chance, own, 1 / arm.share.n);
    }
    count(arm.by_layer[secret.unit.layer], result.votes.is_majority() ? 1 : 0);
    for (const Rating* rating : ratings[item]) {
      count(arm.by_rater[rating->rater], report.says_yes(*rating) ? 1 : 0);
      if (report.says_yes(*rating) && !trimmed(rating->rule).empty())
        result.rules.push_back(rating);
    }
    add_misfits(arm, secret, ratings[item]);
  }
  Index previous = -1;
  for (const Rating* rating : study.standing()) {
    ArmResult& arm = report.arms[key.items[rating->item].arm];
    if (std::exchange(previous, rating->item) != rating->item) ++arm.rated;
    if (rating->skipped) ++arm.skips;
  }
  for (std::size_t i = 0; i < key.arms.size(); ++i) {
    // If only part of the sample was analysed, the same part of the exclusions goes with it.
    const Proportion& share = report.arms[i].share;
    const double excluded = static_cast<double>(key.arms[i].dead + key.arms[i].too_few_examples) *
                            share.n / static_cast<double>(study.plan().neurons);
    report.arms[i].counting_excluded = wilson(share.yes, share.n + std::round(excluded));
  }
  add_blinding(report, ratings);
  add_times(report);
  add_comparisons(report, ratings);
  add_agreement(report, ratings);
  return report;
}

void adopt_rule(const Study& study, const Rating& rating) {
  const Secret& secret = study.key().items[rating.item];
  const std::string& weights = study.key().arms[secret.arm].weights_hash;
  Label label = read_labels(weights)[secret.unit];
  label.label = trimmed(rating.rule);
  const std::string source =
      fmt::format("Rule from a blinded study, by {}{}.", study.plan().raters[rating.rater],
                  rating.by.empty() ? "" : " (not a person: " + rating.by + ")");
  if (label.note.find(source) == label.note.npos)
    label.note += (label.note.empty() ? "" : " ") + source;
  save_label(weights, secret.unit, label);
}

Index adopt_rules(const Report& report) {
  const Key& key = report.study.key();
  Index adopted = 0;
  for (Index arm = 0; arm < std::ssize(key.arms); ++arm) {
    Labels labels = read_labels(key.arms[arm].weights_hash);
    for (std::size_t i = 0; i < report.items.size(); ++i) {
      const ItemResult& item = report.items[i];
      if (key.items[i].arm != arm || !item.votes.is_majority() || item.rules.empty() ||
          !labels[key.items[i].unit].label.empty())
        continue;
      adopt_rule(report.study, *item.rules[0]);
      ++adopted;
    }
  }
  return adopted;
}

}  // namespace residua::study
