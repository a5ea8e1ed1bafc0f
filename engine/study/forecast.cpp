#include "engine/study/forecast.h"

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/study/power.h"
#include "engine/study/statistics.h"

namespace residua::study {

std::string forecast_of(const Plan& plan) {
  const auto n = static_cast<double>(plan.neurons);
  const Proportion half = wilson(n / 2, n);
  const Estimate gap = newcombe(half, half);
  const double each = n * static_cast<double>(std::ssize(plan.arms) * plan.raters_per_neuron()) /
                          static_cast<double>(std::max<Index>(std::ssize(plan.raters), 1)) +
                      static_cast<double>(plan.attention_checks);
  const double minutes = each * static_cast<double>(plan.guide_seconds) / 60;
  const bool has_seeds =
      std::ranges::any_of(plan.arms, [](const Arm& arm) { return arm.seeds() > 1; });
  return fmt::format(
      "With {} for each arm, a share's 95% interval is at most ±{:.0f} points, and a difference's "
      "±{:.0f}{}. Each rater has about {}: up to {}.{}",
      counted(plan.neurons, "neuron"), 100 * (half.high - half.low) / 2, 100 * gap.high,
      has_seeds ? ", before allowing for the seeds" : "", counted(std::llround(each), "item"),
      minutes < 90 ? counted(std::llround(std::ceil(minutes)), "minute")
                   : counted(std::llround(minutes / 60), "hour"),
      plan.raters_per_neuron() % 2 == 0 ? " An even number of raters can tie, which counts as no."
                                        : "");
}

std::optional<PlannedPower> power_of(const Plan& plan) {
  const std::optional<Contrast> contrast = plan.contrast();
  if (!contrast) return std::nullopt;
  const auto expected = [&](Index arm, double percent) {
    return ExpectedArm{percent / 100, plan.arms[arm].seeds(), plan.expected.seed_deviation / 100};
  };
  const ExpectedArm a = expected(contrast->treatment, plan.expected.treatment);
  const ExpectedArm b = expected(contrast->baseline, plan.expected.baseline);
  return PlannedPower{power_of(a, b, plan.neurons), sample_for(a, b, plan.expected.power / 100,
                                                               kMostItems / std::ssize(plan.arms))};
}

std::string power_in_words(const Plan& plan) {
  const std::optional<PlannedPower> planned = power_of(plan);
  if (!planned) return {};
  const Arm& treatment = plan.arms[plan.contrast()->treatment];
  const Arm& baseline = plan.arms[plan.contrast()->baseline];
  const bool has_seeds = std::max(treatment.seeds(), baseline.seeds()) > 1;
  return fmt::format(
      "If the true shares are {:g}% in {} and {:g}% in {}{}, a sample of {} for each arm has a "
      "power "
      "of {:.0f}% at the 5% level. A power of {:g}% needs {}.",
      plan.expected.treatment, treatment.name, plan.expected.baseline, baseline.name,
      has_seeds ? fmt::format(", with a standard deviation of {:g} points between seeds",
                              plan.expected.seed_deviation)
                : "",
      grouped(plan.neurons), 100 * planned->power, plan.expected.power,
      planned->needed ? grouped(*planned->needed)
      : has_seeds     ? "more seeds, however many neurons are rated"
                      : "more than a study can hold");
}

}  // namespace residua::study
