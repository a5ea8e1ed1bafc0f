#include "engine/study/statistics.h"

#include <algorithm>
#include <numeric>

namespace residua::study {
namespace {

double log_choose(double n, double k) {
  int sign = 0;
  return lgamma_r(n + 1, &sign) - lgamma_r(k + 1, &sign) - lgamma_r(n - k + 1, &sign);
}

double beyond_chance(double observed, double chance) {
  return chance < 1 - 1e-12 ? (observed - chance) / (1 - chance) : NAN;
}

}  // namespace

Estimate newcombe(const Proportion& a, const Proportion& b) {
  const double gap = a.value - b.value;
  return {gap, gap - std::hypot(a.value - a.low, b.high - b.value),
          gap + std::hypot(a.high - a.value, b.value - b.low)};
}

double fisher_exact(const Proportion& a, const Proportion& b) {
  if (a.n <= 0 || b.n <= 0) return NAN;
  const double yes = a.yes + b.yes;
  const auto chance = [&](double in_a) {
    return std::exp(log_choose(a.n, in_a) + log_choose(b.n, yes - in_a) -
                    log_choose(a.n + b.n, yes));
  };
  // Tables that are equally likely must not be told apart by rounding.
  const double observed = chance(a.yes) * (1 + 1e-7);
  double p = 0;
  for (Index in_a = std::llround(std::max(0.0, yes - b.n));
       in_a <= std::llround(std::min(a.n, yes)); ++in_a) {
    if (const double each = chance(static_cast<double>(in_a)); each <= observed) p += each;
  }
  return std::min(p, 1.0);
}

std::vector<double> holm(const std::vector<double>& p) {
  std::vector<std::size_t> order(p.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t i) { return std::isnan(p[i]); });
  std::ranges::sort(order, {}, [&](std::size_t i) { return p[i]; });
  std::vector<double> adjusted = p;
  double least = 0;
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    least = std::clamp(static_cast<double>(order.size() - rank) * p[order[rank]], least, 1.0);
    adjusted[order[rank]] = least;
  }
  return adjusted;
}

Stratified mantel_haenszel(std::span<const Stratum> strata) {
  double weight = 0;
  double excess = 0;
  double sato_p = 0;
  double sato_q = 0;
  double null_variance = 0;
  for (const Stratum& s : strata) {
    if (s.n_a <= 0 || s.n_b <= 0) continue;
    const double n = s.n_a + s.n_b;
    const double yes = s.yes_a + s.yes_b;
    weight += s.n_a * s.n_b / n;
    excess += (s.yes_a * s.n_b - s.yes_b * s.n_a) / n;
    sato_p +=
        (s.n_a * s.n_a * s.yes_b - s.n_b * s.n_b * s.yes_a + s.n_a * s.n_b * (s.n_b - s.n_a) / 2) /
        (n * n);
    sato_q += (s.yes_a * (s.n_b - s.yes_b) + s.yes_b * (s.n_a - s.yes_a)) / (2 * n);
    const auto answers = static_cast<double>(s.answers);
    null_variance += s.n_a * s.n_b * yes * (n - yes) / (n * n * n) * answers / (answers - 1);
  }
  if (weight <= 0) return {};
  Stratified result{.difference = {excess / weight}};
  const double gap = result.difference.value;
  // With no variation at all, the formula would claim certainty.
  if (const double variance = (gap * sato_p + sato_q) / (weight * weight); variance > 1e-14) {
    result.difference.low = std::max(gap - kZ95 * std::sqrt(variance), -1.0);
    result.difference.high = std::min(gap + kZ95 * std::sqrt(variance), 1.0);
  }
  if (null_variance > 1e-12) result.p = std::erfc(std::abs(excess) / std::sqrt(2 * null_variance));
  return result;
}

Agreement agreement_among(std::span<const Votes> items) {
  Agreement result;
  double agreed = 0;
  double yes = 0;
  for (const Votes& votes : items) {
    if (votes.all < 2) continue;
    const Index no = votes.all - votes.yes;
    agreed += static_cast<double>(votes.yes * (votes.yes - 1) + no * (no - 1)) /
              static_cast<double>(votes.all * (votes.all - 1));
    yes += static_cast<double>(votes.yes) / static_cast<double>(votes.all);
    ++result.items;
  }
  if (result.items == 0) return result;
  result.raw = agreed / static_cast<double>(result.items);
  const double share = yes / static_cast<double>(result.items);
  result.kappa = beyond_chance(result.raw, 1 - 2 * share * (1 - share));
  result.ac1 = beyond_chance(result.raw, 2 * share * (1 - share));
  return result;
}

Agreement agreement_between(std::span<const std::pair<bool, bool>> items) {
  std::vector<Votes> votes;
  votes.reserve(items.size());
  double first = 0;
  double second = 0;
  for (const auto& [a, b] : items) {
    votes.push_back({Index{a} + Index{b}, 2});
    first += a ? 1 : 0;
    second += b ? 1 : 0;
  }
  Agreement result = agreement_among(votes);
  first /= static_cast<double>(items.size());
  second /= static_cast<double>(items.size());
  result.kappa = beyond_chance(result.raw, first * second + (1 - first) * (1 - second));
  return result;
}

Estimate blinding_index(std::span<const double> scores, double wrong) {
  if (scores.empty()) return {};
  const double sum = std::reduce(scores.begin(), scores.end());
  const double mean = sum / static_cast<double>(scores.size());
  const double added = kZ95 * kZ95 / 2;
  const double n = static_cast<double>(scores.size()) + 2 * added;
  const double centre = (sum + added * (1 + wrong)) / n;
  double squares = added * (std::pow(1 - centre, 2) + std::pow(wrong - centre, 2));
  for (const double score : scores) squares += std::pow(score - centre, 2);
  const double half = kZ95 * std::sqrt(squares) / n;
  return {mean, std::max(std::min(centre - half, mean), wrong),
          std::min(std::max(centre + half, mean), 1.0)};
}

double median_of(std::vector<double> values) {
  if (values.empty()) return NAN;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace residua::study
