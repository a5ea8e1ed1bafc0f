#include "tests/support/checks.h"

#include <cmath>

#include "engine/core/error.h"

namespace residua::test {

double distance(std::span<const float> actual, std::span<const float> expected) {
  if (actual.size() != expected.size()) return INFINITY;
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i]) continue;  // equal infinities too
    const double gap = std::abs(double{actual[i]} - expected[i]);
    largest = std::isnan(gap) ? INFINITY : std::max(largest, gap);
  }
  return largest;
}

QString refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.remedy().empty() ? "The error gave no next step." : error.what();
  }
  return "Nothing was thrown.";
}

}  // namespace residua::test
