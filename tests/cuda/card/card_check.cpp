// card_check info | suite | far | short | time [small]: the parts of check-card that
// run on the GPU.

#include <algorithm>

#include <fmt/format.h>

#include "engine/compute/gpu.h"
#include "engine/compute/source_hashes.h"
#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "tests/cuda/card/model_check.h"
#include "tests/cuda/card/timings.h"

using namespace residua;

namespace {

bool report(const Backend& backend, const std::vector<check::Outcome>& outcomes) {
  Index failed = 0;
  for (const check::Outcome& outcome : outcomes) {
    if (outcome.passed()) continue;
    ++failed;
    fmt::print("FAILED {}\n", outcome.summary());
  }
  const auto worst =
      std::ranges::max(outcomes, {}, [](const auto& each) { return each.error / each.tolerance; });
  fmt::print("{}: {} of {} pass. Worst: {}\n", backend.description(), std::ssize(outcomes) - failed,
             outcomes.size(), worst.summary());
  return failed == 0;
}

std::vector<std::shared_ptr<Backend>> each_precision() {
  std::vector backends{open_gpu(Precision::Float32, available_cores())};
  for (const Precision precision : std::span(kPrecisions).subspan(1)) {
    if (backends[0]->supports(precision))
      backends.push_back(open_gpu(precision, available_cores()));
  }
  return backends;
}

bool check_all(check::Scope scope) {
  bool passed = true;
  for (const auto& backend : each_precision()) {
    passed = report(*backend, check::run_suite(*backend, scope)) && passed;
    if (scope != check::Scope::FarOffsets)
      passed = report(*backend, test::check_small_models(backend)) && passed;
  }
  return passed;
}

bool run(const std::vector<std::string>& arguments) {
  const std::string part = arguments.empty() ? "" : arguments[0];
  if (part == "suite") return check_all(check::Scope::Full);
  if (part == "short") return check_all(check::Scope::SelfTest);
  if (part == "far") {
    const Index free = open_gpu(Precision::Float32, 1)->free_memory();
    if (free > 9'000'000'000) return check_all(check::Scope::FarOffsets);
    fmt::print("NOT RUN: it needs 9 GB, and {} is free\n", byte_size(free));
  } else if (part == "info") {
    const CardList list = find_cards();
    fmt::print("{}, {}, capability {}, driver for CUDA {}\nCUDA sources {}\n", list.cards[0].name,
               byte_size(list.cards[0].memory), list.cards[0].capability, list.driver,
               cuda_sources_hash());
  } else if (part == "time") {
    const bool small = arguments.size() > 1 && arguments[1] == "small";
    for (const auto& backend : each_precision()) test::print_timings(backend, small);
  } else {
    throw Error("Usage: card_check info|suite|far|short|time", "");
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try { return run({argv + 1, argv + argc}) ? 0 : 1; } catch (...) {
  std::fprintf(stderr, "%s\n", current_error().what());
  return 1;
}
