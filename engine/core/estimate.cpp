#include "engine/core/estimate.h"

namespace residua {

Proportion wilson(double yes, double n) {
  if (n <= 0) return {};
  constexpr double kSquare = kZ95 * kZ95;
  const double centre = (yes + kSquare / 2) / (n + kSquare);
  const double half = kZ95 * std::sqrt(yes * (n - yes) / n + kSquare / 4) / (n + kSquare);
  return {{yes / n, yes <= 0 ? 0 : centre - half, yes >= n ? 1 : centre + half}, yes, n};
}

}  // namespace residua
