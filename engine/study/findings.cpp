#include "engine/study/findings.h"

#include <algorithm>
#include <numeric>

#include "engine/core/strings.h"
#include "engine/study/one_token.h"

namespace residua::study {
namespace {

void count(Proportion& share, double yes) { share = wilson(share.yes + yes, share.n + 1); }

double mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

Votes votes_of(const Study& study, const Ratings& ratings) {
  return {
      std::ranges::count_if(ratings, [&](const Rating* each) { return says_yes(study, *each); }),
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

Index band_by_share(const Drawn& drawn) {
  return std::lower_bound(kBandEnds.begin(), kBandEnds.end() - 1, drawn.share) - kBandEnds.begin();
}

Index band_by_rank(const Drawn& drawn) {
  if (drawn.share == 0) return 0;
  return std::ranges::count_if(kBandRanks, [&](double rank) { return drawn.rank <= rank; }) - 1;
}

// A neuron adds its own mean to a band, so that its examples and raters do not pass for more
// neurons than there are.
void add_misfits(std::array<Spectrum, 2>& misfits, const Secret& secret, const Ratings& ratings,
                 Index (*band_of)(const Drawn&)) {
  std::map<std::pair<bool, Index>, std::vector<double>> bands;
  for (const Rating* rating : ratings) {
    for (std::size_t i = 0; i < rating->fits.size(); ++i) {
      const Drawn& drawn = secret.examples[i];
      bands[{drawn.after_ln, std::max<Index>(band_of(drawn), 0)}].push_back(rating->fits[i] ? 0
                                                                                            : 1);
    }
  }
  for (const auto& [place, marks] : bands)
    count(misfits.at(place.first ? 1 : 0).at(place.second), mean(marks));
}

// For each arm, over the raters who count.
std::vector<Guessing> guessing_of(const Study& study, const std::vector<Ratings>& ratings,
                                  const std::vector<bool>& counts) {
  const Plan& plan = study.plan();
  // Guessing at random among any number of labels then scores zero.
  const double wrong = -1 / (static_cast<double>(plan.guesses().size()) - 1);
  std::vector<std::vector<double>> scores(plan.arms.size());
  for (std::size_t item = 0; item < ratings.size(); ++item) {
    const Index arm = study.key().items[item].arm;
    std::vector<double> own;
    for (const Rating* rating : ratings[item]) {
      if (const auto& guess = rating->guess; guess && counts[rating->rater])
        own.push_back(guess->empty() ? 0 : *guess == plan.arms[arm].label() ? 1 : wrong);
    }
    if (!own.empty()) scores[arm].push_back(mean(own));
  }
  std::vector<Guessing> all(scores.size());
  for (std::size_t arm = 0; arm < all.size(); ++arm)
    all[arm] = {blinding_index(scores[arm], wrong), std::ssize(scores[arm])};
  return all;
}

void add_blinding(Findings& findings, const Study& study, const std::vector<Ratings>& everyones) {
  const std::size_t raters = findings.counts.size();
  for (ArmResult& arm : findings.arms) arm.blinding_by_rater.resize(raters);
  if (!study.plan().asks_guess) return;
  // A rater who never names an arm would only dilute the guesses of those who do.
  std::vector<bool> guessers(raters);
  for (const Ratings& item : everyones) {
    for (const Rating* rating : item) {
      if (!rating->guess.value_or("").empty())
        guessers[rating->rater] = findings.counts[rating->rater];
    }
  }
  const std::vector<Guessing> pooled = guessing_of(study, everyones, guessers);
  for (std::size_t arm = 0; arm < pooled.size(); ++arm) findings.arms[arm].blinding = pooled[arm];
  for (std::size_t rater = 0; rater < raters; ++rater) {
    std::vector<bool> alone(raters);
    alone[rater] = true;
    const std::vector<Guessing> own = guessing_of(study, everyones, alone);
    for (std::size_t arm = 0; arm < own.size(); ++arm)
      findings.arms[arm].blinding_by_rater[rater] = own[arm];
  }
}

void add_times(Findings& findings, const Study& study) {
  std::vector<std::map<std::pair<Index, Index>, double>> visits(findings.arms.size());
  for (const Rating& rating : study.ratings()) {
    if (rating.late || !std::isfinite(rating.seconds) || study.is_check(rating.item) ||
        !findings.counts[rating.rater])
      continue;
    visits[study.key().items[rating.item].arm][{rating.item, rating.rater}] += rating.seconds;
  }
  for (std::size_t arm = 0; arm < visits.size(); ++arm) {
    std::vector<double> times(visits[arm].size());
    std::ranges::transform(visits[arm], times.begin(),
                           [](const auto& each) { return each.second; });
    findings.arms[arm].median_seconds = median_of(times);
    findings.arms[arm].timed = std::ssize(times);
  }
}

// Where arms share sizes, like is compared with like.
bool are_compared(const Plan& plan, Index a, Index b) {
  const auto has_a_peer = [&](const Arm& arm) {
    return arm.size() && std::ranges::count(plan.arms, arm.size(), &Arm::size) > 1;
  };
  const Contrast primary = plan.contrast().value_or(Contrast{});
  return !has_a_peer(plan.arms[a]) || !has_a_peer(plan.arms[b]) ||
         plan.arms[a].size() == plan.arms[b].size() ||
         std::minmax(primary.treatment, primary.baseline) == std::minmax(a, b);
}

void add_comparisons(Findings& findings, const Study& study, const std::vector<Ratings>& ratings) {
  const Plan& plan = study.plan();
  // A neuron's answers share a weight of one, so more raters never pass for more neurons.
  std::vector sums(plan.arms.size(), std::vector<Stratum>(plan.raters.size()));
  for (const Ratings& item : ratings) {
    for (const Rating* rating : item) {
      Stratum& sum = sums[study.key().items[rating->item].arm][rating->rater];
      const double weight = 1 / static_cast<double>(item.size());
      sum.n_a += weight;
      sum.yes_a += says_yes(study, *rating) ? weight : 0;
      ++sum.answers;
    }
  }
  std::vector<double> p;
  for (Index a = 0; a < std::ssize(plan.arms); ++a) {
    for (Index b = a + 1; b < std::ssize(plan.arms); ++b) {
      if (!are_compared(plan, a, b)) continue;
      std::vector<Stratum> strata = sums[a];
      for (std::size_t rater = 0; rater < strata.size(); ++rater) {
        strata[rater].yes_b = sums[b][rater].yes_a;
        strata[rater].n_b = sums[b][rater].n_a;
        strata[rater].answers += sums[b][rater].answers;
      }
      const ArmResult& first = findings.arms[a];
      const ArmResult& second = findings.arms[b];
      const TestedDifference tested = difference_over_seeds(first.by_seed, second.by_seed);
      p.push_back(tested.p);
      findings.comparisons.push_back({a, b, tested.difference,
                                      fisher_exact(first.share, second.share), tested.p, NAN,
                                      mantel_haenszel(strata)});
    }
  }
  p = holm(p);
  for (std::size_t i = 0; i < p.size(); ++i) findings.comparisons[i].holm_p = p[i];
}

ItemResult add_item(ArmResult& arm, const Study& study, const Secret& secret,
                    const Ratings& ratings) {
  ItemResult result{votes_of(study, ratings)};
  if (ratings.empty()) return result;
  const double yes = result.votes.is_majority() ? 1 : 0;
  count(arm.share, yes);
  count(arm.by_seed[secret.seed], yes);
  count(arm.by_layer[secret.unit.layer], yes);
  arm.ties += 2 * result.votes.yes == result.votes.all ? 1 : 0;
  if (study.plan().task == TaskKind::Intruder) {
    const double own = chance_of_majority(result.votes.all);
    arm.chance = arm.share.n == 1 ? own : std::lerp(arm.chance, own, 1 / arm.share.n);
  }
  for (const Rating* rating : ratings) {
    if (says_yes(study, *rating) && !trimmed(rating->rule).empty()) result.rules.push_back(rating);
  }
  add_misfits(arm.misfits, secret, ratings, band_by_share);
  if (study.plan().is_registered()) add_misfits(arm.misfits_by_rank, secret, ratings, band_by_rank);
  return result;
}

void add_counts(Findings& findings, const Study& study) {
  const Key& key = study.key();
  Index previous = -1;
  for (const Rating* rating : study.standing()) {
    if (study.is_check(rating->item)) continue;
    ArmResult& arm = findings.arms[key.items[rating->item].arm];
    if (!rating->skipped) count(arm.by_rater[rating->rater], says_yes(study, *rating) ? 1 : 0);
    if (!findings.counts[rating->rater]) continue;
    if (std::exchange(previous, rating->item) != rating->item) ++arm.rated;
    ++arm.answers;
    if (rating->skipped) ++arm.skips;
  }
  for (std::size_t i = 0; i < key.arms.size(); ++i) {
    // If only part of the sample was analysed, the same part of the exclusions goes with it.
    const Proportion& share = findings.arms[i].share;
    const double excluded = static_cast<double>(key.arms[i].dead + key.arms[i].too_few_examples) *
                            share.n / static_cast<double>(study.plan().neurons);
    findings.arms[i].counting_excluded = wilson(share.yes, share.n + std::round(excluded));
  }
}

}  // namespace

std::vector<Ratings> ratings_by_item(const Study& study, const std::vector<bool>& counts,
                                     bool with_late) {
  std::vector<Ratings> all(study.key().items.size());
  for (const Rating* rating : study.standing(with_late)) {
    if (!rating->skipped && counts[rating->rater] && !study.is_check(rating->item))
      all[rating->item].push_back(rating);
  }
  return all;
}

Findings findings_of(const Study& study, const std::vector<bool>& counts) {
  const Key& key = study.key();
  Findings findings{counts, std::vector<ArmResult>(key.arms.size())};
  std::vector<SeedShares> one_token(key.arms.size());
  for (std::size_t i = 0; i < key.arms.size(); ++i) {
    findings.arms[i].by_rater.resize(counts.size());
    findings.arms[i].by_seed.resize(study.plan().arms[i].seeds());
    one_token[i] = findings.arms[i].by_seed;
  }
  std::vector<SeedShares> late = one_token;
  const std::vector<Ratings> ratings = ratings_by_item(study, counts);
  const std::vector<Ratings> with_late = ratings_by_item(study, counts, true);
  std::vector<Votes> votes(ratings.size());
  for (Index item = 0; item < std::ssize(ratings); ++item) {
    const Secret& secret = key.items[item];
    ArmResult& arm = findings.arms[secret.arm];
    votes[item] = findings.items.emplace_back(add_item(arm, study, secret, ratings[item])).votes;
    if (!with_late[item].empty())
      count(late[secret.arm][secret.seed], votes_of(study, with_late[item]).is_majority() ? 1 : 0);
    if (const std::optional<bool> is_one = is_one_token(study, item))
      count(one_token[secret.arm][secret.seed], *is_one ? 1 : 0);
  }
  for (std::size_t i = 0; i < key.arms.size(); ++i) {
    findings.arms[i].share = share_over_seeds(findings.arms[i].by_seed);
    findings.arms[i].counting_late = share_over_seeds(late[i]);
    findings.arms[i].one_token = share_over_seeds(one_token[i]);
  }
  findings.agreement = agreement_among(votes);
  add_counts(findings, study);
  add_blinding(findings, study, ratings_by_item(study, std::vector(counts.size(), true)));
  add_times(findings, study);
  add_comparisons(findings, study, ratings);
  return findings;
}

}  // namespace residua::study
