#include "engine/compute/check/conformance.h"

#include <cmath>

#include <fmt/format.h>

#include "engine/compute/check/cases.h"
#include "engine/compute/check/reference_backend.h"

namespace residua::check {

std::string Outcome::summary() const {
  return fmt::format("{}: off by {:.1e} ({:.0e} is allowed)", name, error, tolerance);
}

double relative_error(std::span<const float> actual, std::span<const float> expected) {
  if (actual.size() != expected.size() || actual.empty()) return INFINITY;
  double largest = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i]) continue;  // equal infinities too
    const double error =
        std::abs(double{actual[i]} - expected[i]) / (1 + std::abs(double{expected[i]}));
    largest = std::isnan(error) ? INFINITY : std::max(largest, error);
  }
  return largest;
}

// Each is well below what the next precision gives, so none can pass for a finer one.
double tolerance_of(Precision precision) {
  return precision == Precision::Float32 ? 2e-5 : precision == Precision::Tf32 ? 3e-3 : 2e-2;
}

std::vector<Outcome> run_suite(Backend& backend, Scope scope) {
  const auto reference = make_reference_backend();
  const bool full = scope == Scope::Full;
  const Buffer far = scope == Scope::FarOffsets
                         ? backend.allocate(kFarBytes, Backend::Lifetime::Resident)
                         : nullptr;
  const auto layouts = full ? std::vector{Layout::Packed, Layout::Strided}
                            : std::vector{far ? Layout::Far : Layout::Strided};
  std::vector<Outcome> outcomes;
  for (const Case& each : all_cases()) {
    for (const Index n : full ? std::vector<Index>{1, 31, 33, 257} : std::vector{kFarRows}) {
      for (const Layout layout : layouts) {
        Trial actual(backend, layout, far);
        Trial expected(*reference, layout == Layout::Far ? Layout::Strided : layout);
        each.run(actual, n);
        each.run(expected, n);
        const char* lying = layout == Layout::Packed    ? "packed"
                            : layout == Layout::Strided ? "strided"
                                                        : "far offsets";
        outcomes.push_back(
            {fmt::format("{}, size {}, {}", each.name, n, lying),
             relative_error(actual.results(), expected.results()),
             tolerance_of(each.follows_precision ? backend.precision() : Precision::Float32)});
      }
    }
  }
  return outcomes;
}

}  // namespace residua::check
