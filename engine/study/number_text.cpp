#include "engine/study/number_text.h"

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua::study {
namespace {

constexpr const char* kUndefined = "–";

}  // namespace

std::string fixed_text(double value, int decimals) {
  return std::isnan(value) ? kUndefined
                           : replace_all(fmt::format("{:.{}f}", value + 0.0, decimals), "-", "−");
}

std::string interval_text(const Estimate& estimate, double scale, int decimals, const char* unit) {
  if (std::isnan(estimate.value)) return kUndefined;
  const std::string value = fixed_text(estimate.value * scale, decimals) + unit;
  return std::isnan(estimate.low)
             ? value
             : fmt::format("{} ({} to {})", value, fixed_text(estimate.low * scale, decimals),
                           fixed_text(estimate.high * scale, decimals));
}

std::string percent_text(const Estimate& share) { return interval_text(share, 100, 1, "%"); }

std::string fraction_text(const Proportion& share) {
  return fmt::format("{:.0f} of {:.0f}", share.yes, share.n);
}

std::string p_text(double p) { return p < 0.001 ? "< 0.001" : fixed_text(p, 3); }

std::string duration_text(double seconds, Index timed, Index all) {
  if (std::isnan(seconds)) return kUndefined;
  const std::string time = seconds < 120    ? fmt::format("{:.0f} s", seconds)
                           : seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60)
                                            : fmt::format("{:.1f} h", seconds / 3600);
  return timed < all ? fmt::format("{} ({} of {})", time, grouped(timed), grouped(all)) : time;
}

}  // namespace residua::study
