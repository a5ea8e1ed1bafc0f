#include "engine/paths/breakdown.h"

#include <algorithm>
#include <numeric>

namespace residua {

float Breakdown::of(const Component& component) const {
  const auto found = std::ranges::find(parts, component, &Part::component);
  return found == parts.end() ? 0 : found->value;
}

float Breakdown::remainder() const {
  double left = total;
  for (const Part& part : parts) left -= part.value;
  return static_cast<float>(left);
}

float TokenShares::remainder() const {
  return static_cast<float>(total - std::accumulate(shares.begin(), shares.end(), double{biases}));
}

}  // namespace residua
