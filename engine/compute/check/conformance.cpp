#include "engine/compute/check/conformance.h"

#include <cmath>

#include <fmt/format.h>

#include "engine/compute/check/cases.h"
#include "engine/compute/check/reference_backend.h"

namespace residua::check {
namespace {

struct Setting {
  Index size;
  Layout layout;
};

std::vector<Setting> settings_of(Scope scope) {
  constexpr Setting kAligned{32, Layout::Packed};
  if (scope == Scope::FarOffsets) return {{kFarRows, Layout::Far}};
  if (scope == Scope::SelfTest) return {{33, Layout::Strided}, kAligned};
  std::vector<Setting> all;
  for (const Index size : {1, 31, 33, 257}) {
    for (const Layout layout : {Layout::Packed, Layout::Strided}) all.push_back({size, layout});
  }
  all.push_back(kAligned);
  return all;
}

Precision precision_of(const Case& each, const Backend& backend) {
  return each.rounds == Rounds::Products    ? backend.precision()
         : each.rounds == Rounds::Attention ? backend.attention_precision()
                                            : Precision::Float32;
}

}  // namespace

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
  return precision == Precision::Float32 ? 2e-5 : precision == Precision::Bf16 ? 2e-2 : 3e-3;
}

std::vector<Outcome> run_suite(Backend& backend, Scope scope) {
  const auto reference = make_reference_backend();

  const Buffer far = scope == Scope::FarOffsets
                         ? backend.allocate(kFarBytes, Backend::Lifetime::Resident)
                         : nullptr;

  std::vector<Outcome> outcomes;
  for (const Case& each : all_cases()) {
    for (const auto& [n, layout] : settings_of(scope)) {
      Trial actual(backend, layout, far);
      Trial expected(*reference, layout == Layout::Far ? Layout::Strided : layout);
      each.run(actual, n);
      each.run(expected, n);
      const char* lying = layout == Layout::Packed    ? "packed"
                          : layout == Layout::Strided ? "strided"
                                                      : "far offsets";
      outcomes.push_back({fmt::format("{}, size {}, {}", each.name, n, lying),
                          relative_error(actual.results(), expected.results()),
                          tolerance_of(precision_of(each, backend))});
    }
  }
  return outcomes;
}

}  // namespace residua::check
