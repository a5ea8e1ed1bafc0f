#include "engine/study/seeds.h"

#include <algorithm>

#include "engine/study/student.h"

namespace residua::study {
namespace {

Index seeds_rated(const SeedShares& seeds) {
  return std::ranges::count_if(seeds, [](const Proportion& seed) { return seed.n > 0; });
}

struct Uncertainty {
  double variance = 0;
  double freedom = 0;
};

Uncertainty uncertainty_of(const SeedShares& seeds) {
  const Proportion all = pooled(seeds);
  const auto count = static_cast<double>(seeds_rated(seeds));
  if (count < 2) {
    const double freedom = std::max(all.n - 1, 1.0);
    return {all.value * (1 - all.value) / freedom, freedom};
  }
  double squares = 0;
  for (const Proportion& seed : seeds) squares += std::pow(seed.yes - all.value * seed.n, 2);
  return {squares / (all.n * all.n) * count / (count - 1), count - 1};
}

// Of a difference, with Welch and Satterthwaite's degrees of freedom. NaN if nothing varies.
Uncertainty uncertainty_of(const SeedShares& a, const SeedShares& b) {
  const Uncertainty first = uncertainty_of(a);
  const Uncertainty second = uncertainty_of(b);
  const double variance = first.variance + second.variance;
  if (!(variance > 1e-14)) return {NAN, NAN};
  return {variance, variance * variance /
                        (first.variance * first.variance / first.freedom +
                         second.variance * second.variance / second.freedom)};
}

void widen(Estimate& interval, const Estimate& other, double least) {
  interval.low = std::max(std::fmin(interval.low, other.low), least);
  interval.high = std::min(std::fmax(interval.high, other.high), 1.0);
}

}  // namespace

Proportion pooled(const SeedShares& seeds) {
  double yes = 0;
  double n = 0;
  for (const Proportion& seed : seeds) {
    yes += seed.yes;
    n += seed.n;
  }
  return wilson(yes, n);
}

Estimate clustered_share(const SeedShares& seeds) {
  const double value = pooled(seeds).value;
  if (seeds_rated(seeds) < 2) return {value};
  const auto [variance, freedom] = uncertainty_of(seeds);
  const double half = student_95(freedom) * std::sqrt(variance);
  return {value, value - half, value + half};
}

double welch_p(const SeedShares& a, const SeedShares& b) {
  const auto [variance, freedom] = uncertainty_of(a, b);
  if (std::isnan(variance)) return NAN;
  return student_p((pooled(a).value - pooled(b).value) / std::sqrt(variance), freedom);
}

TestedDifference welch(const SeedShares& a, const SeedShares& b) {
  const double gap = pooled(a).value - pooled(b).value;
  const auto [variance, freedom] = uncertainty_of(a, b);
  if (std::isnan(variance)) return {{gap}};
  const double half = student_95(freedom) * std::sqrt(variance);
  return {{gap, gap - half, gap + half}, welch_p(a, b)};
}

Proportion share_over_seeds(const SeedShares& seeds) {
  Proportion share = pooled(seeds);
  if (seeds_rated(seeds) > 1) widen(share, clustered_share(seeds), 0);
  return share;
}

TestedDifference difference_over_seeds(const SeedShares& a, const SeedShares& b) {
  TestedDifference result{newcombe(pooled(a), pooled(b)), fisher_exact(pooled(a), pooled(b))};
  if (std::isnan(result.p) || std::max(seeds_rated(a), seeds_rated(b)) < 2) return result;
  const TestedDifference between = welch(a, b);
  widen(result.difference, between.difference, -1);
  result.p = std::fmax(result.p, between.p);
  return result;
}

}  // namespace residua::study
