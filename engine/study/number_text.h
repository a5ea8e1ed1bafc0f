#pragma once

#include <string>

#include "engine/core/estimate.h"
#include "engine/core/types.h"

// Numbers as a report prints them: with a true minus sign, and a dash where there is no value.

namespace residua::study {

std::string fixed_text(double value, int decimals);
/// "0.31 (0.12 to 0.50)"
std::string interval_text(const Estimate& estimate, double scale, int decimals,
                          const char* unit = "");
/// "60.0% (47.4 to 71.4)"
std::string percent_text(const Estimate& share);
/// "36 of 60"
std::string fraction_text(const Proportion& share);
/// "0.012" or "< 0.001"
std::string p_text(double p);
/// With the number of answers that it rests on, if that is not all: "12 s (6 of 80)".
std::string duration_text(double seconds, Index timed = 0, Index all = 0);

}  // namespace residua::study
