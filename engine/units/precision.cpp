#include "engine/units/precision.h"

#include <algorithm>

namespace residua {
namespace {

struct WindowTally {
  double tokens = 0;
  double fitting = 0;
};

// How many independent tokens the sample is worth, since those of one window resemble each other.
// The variance between windows gives that, where there are enough windows to measure it. Otherwise
// the worst is assumed: that a window's tokens all go the same way.
double effective_sample(const std::map<Index, WindowTally>& windows, const WindowTally& sum) {
  constexpr Index kEnoughWindows = 10;
  const double share = sum.fitting / sum.tokens;
  double sizes = 0;
  double residuals = 0;
  Index with_fit = 0;
  Index with_misfit = 0;
  for (const auto& [id, window] : windows) {
    sizes += window.tokens * window.tokens;
    residuals += std::pow(window.fitting - share * window.tokens, 2);
    with_fit += window.fitting > 0 ? 1 : 0;
    with_misfit += window.fitting < window.tokens ? 1 : 0;
  }
  if (std::min(with_fit, with_misfit) < kEnoughWindows) return sum.tokens * sum.tokens / sizes;
  const auto count = static_cast<double>(windows.size());
  const double variance = count / (count - 1) * residuals / (sum.tokens * sum.tokens);
  return std::min(sum.tokens, share * (1 - share) / variance);
}

}  // namespace

void PrecisionTally::add(Index window, Index position, bool fits, bool is_random) {
  tokens_.try_emplace({window, position}, Token{fits, is_random});
}

Index PrecisionTally::fitting() const {
  return std::ranges::count_if(tokens_, [](const auto& entry) { return entry.second.fits; });
}

Estimate PrecisionTally::precision(Index total) const {
  if (tokens_.empty()) return {};
  std::map<Index, WindowTally> windows;
  WindowTally drawn;
  for (const auto& [place, token] : tokens_) {
    if (!token.is_random) continue;
    for (WindowTally* tally : {&windows[place.first], &drawn}) {
      tally->tokens += 1;
      tally->fitting += token.fits ? 1 : 0;
    }
  }
  const auto all = static_cast<double>(std::max(total, seen()));
  const auto known = static_cast<double>(fitting());
  const double unseen = all - static_cast<double>(seen());
  const auto with_unseen = [&](double share) { return (known + unseen * share) / all; };
  if (unseen == 0 || windows.empty())
    return {known / static_cast<double>(seen()), with_unseen(0), with_unseen(1)};
  // The unseen tokens' own share varies too, and the more so the fewer they are.
  const double sample = effective_sample(windows, drawn) * unseen / (unseen + drawn.tokens);
  const double share = drawn.fitting / drawn.tokens;
  const Proportion rest = wilson(share * sample, sample);
  return {with_unseen(share), with_unseen(rest.low), with_unseen(rest.high)};
}

}  // namespace residua
