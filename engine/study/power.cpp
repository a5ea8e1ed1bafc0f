#include "engine/study/power.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "engine/core/random.h"
#include "engine/study/seeds.h"

namespace residua::study {
namespace {

// Counts that are further than this many standard deviations from their mean are left out.
constexpr double kReach = 10;
constexpr int kSimulatedStudies = 3000;

class LogFactorials {
 public:
  explicit LogFactorials(Index most) : values_(most + 1) {
    for (Index i = 2; i <= most; ++i) values_[i] = values_[i - 1] + std::log(i);
  }

  double choose(Index n, Index k) const { return values_[n] - values_[k] - values_[n - k]; }

 private:
  std::vector<double> values_;
};

std::vector<double> binomial_chances(Index n, double share, const LogFactorials& logs) {
  share = std::clamp(share, 1e-15, 1 - 1e-15);
  std::vector<double> chances(n + 1);
  for (Index k = 0; k <= n; ++k) {
    chances[k] = std::exp(logs.choose(n, k) + static_cast<double>(k) * std::log(share) +
                          static_cast<double>(n - k) * std::log1p(-share));
  }
  return chances;
}

// Each seed's count is drawn from its normal approximation.
SeedShares simulated_arm(const ExpectedArm& arm, Index n, Random& random) {
  SeedShares seeds(arm.seeds);
  const double deviation = arm.seeds > 1 ? arm.seed_deviation : 0;
  for (Index i = 0; i < arm.seeds; ++i) {
    const double share = std::clamp(arm.share + deviation * random.normal(), 0.0, 1.0);
    const Index units = (n + arm.seeds - 1 - i) / arm.seeds;
    const auto size = static_cast<double>(units);
    const double yes = size * share + std::sqrt(size * share * (1 - share)) * random.normal();
    seeds[i] = wilson(std::clamp(std::round(yes), 0.0, size), size);
  }
  return seeds;
}

// Yates's test is quick, and close to Fisher's.
bool yates_rejects(const Proportion& a, const Proportion& b) {
  const double share = (a.value + b.value) / 2;
  return std::abs(a.value - b.value) - 1 / a.n > kZ95 * std::sqrt(2 * share * (1 - share) / a.n);
}

double power_over_seeds(const ExpectedArm& a, const ExpectedArm& b, Index n) {
  Random random(0);
  double rejected = 0;
  for (int study = 0; study < kSimulatedStudies; ++study) {
    const SeedShares first = simulated_arm(a, n, random);
    const SeedShares second = simulated_arm(b, n, random);
    if (yates_rejects(pooled(first), pooled(second)) && !(welch_p(first, second) >= 0.05))
      ++rejected;
  }
  return rejected / kSimulatedStudies;
}

// Fisher's test is conservative, so it has less power than this.
double normal_power(const ExpectedArm& a, const ExpectedArm& b, Index n) {
  const double error = std::sqrt((a.share * (1 - a.share) + b.share * (1 - b.share) + 1e-9) /
                                 static_cast<double>(n));
  const double shift = std::abs(a.share - b.share) / error;
  return (std::erfc((kZ95 - shift) / std::numbers::sqrt2) +
          std::erfc((kZ95 + shift) / std::numbers::sqrt2)) /
         2;
}

}  // namespace

// Given the total of yeses, equal arms make the null distribution symmetric, so a table is
// significant if twice its lower tail is.
double fisher_power(double a, double b, Index n, double alpha) {
  const LogFactorials logs(2 * n);
  const std::vector<double> in_a = binomial_chances(n, a, logs);
  const std::vector<double> in_b = binomial_chances(n, b, logs);
  const Index reach = std::llround(kReach * std::sqrt(static_cast<double>(n) / 2)) + 1;
  const Index expected = std::llround(static_cast<double>(n) * (a + b));
  double power = 0;
  for (Index total = std::max<Index>(expected - reach, 0);
       total <= std::min(expected + reach, 2 * n); ++total) {
    double tail = 0;
    for (Index fewer = std::max<Index>(total - n, 0); 2 * fewer < total; ++fewer) {
      if (fewer > total / 2 - reach / 2) {
        tail += std::exp(logs.choose(n, fewer) + logs.choose(n, total - fewer) -
                         logs.choose(2 * n, total));
      }
      if (2 * tail > alpha) break;
      power += in_a[fewer] * in_b[total - fewer] + in_a[total - fewer] * in_b[fewer];
    }
  }
  return power;
}

double power_of(const ExpectedArm& a, const ExpectedArm& b, Index n) {
  return std::max(a.seeds, b.seeds) > 1 ? power_over_seeds(a, b, n)
                                        : fisher_power(a.share, b.share, n);
}

std::optional<Index> sample_for(const ExpectedArm& a, const ExpectedArm& b, double power,
                                Index most) {
  // Fisher's power rises in a sawtooth, so halving only finds where to start looking.
  const auto may_suffice = [&](Index n) {
    return normal_power(a, b, n) >= power &&
           (std::max(a.seeds, b.seeds) == 1 || power_over_seeds(a, b, n) >= power);
  };
  Index low = 0;
  Index high = most + 1;
  while (high - low > 1) {
    const Index middle = (low + high) / 2;
    (may_suffice(middle) ? high : low) = middle;
  }
  for (Index n = high; n <= most; ++n) {
    if (power_of(a, b, n) >= power) return n;
  }
  return std::nullopt;
}

}  // namespace residua::study
