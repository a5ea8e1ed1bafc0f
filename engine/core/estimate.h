#pragma once

#include <cmath>

namespace residua {

/// The normal quantile of a 95% interval.
constexpr double kZ95 = 1.959963984540054;

/// With its 95% interval. NaN where undefined.
struct Estimate {
  double value = NAN;
  double low = NAN;
  double high = NAN;
};

struct Proportion : Estimate {
  double yes = 0;
  double n = 0;
};

/// With Wilson's score interval.
Proportion wilson(double yes, double n);

}  // namespace residua
