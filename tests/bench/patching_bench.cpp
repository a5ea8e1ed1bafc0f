// patching_bench MODEL: prints as JSON the seconds and the effects of the head and residual sweeps
// on the indirect-object pair. Each is the best of three.

#include <chrono>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/paths/patching.h"
#include "tests/support/fixtures.h"

using namespace residua;

int main(int argc, char** argv) try {
  if (argc != 2) throw Error("Usage: patching_bench MODEL", "");
  const auto model = test::open_model({argv[1]});
  const PromptPair pair =
      encode_pair(model->vocabulary,
                  {"When John and Mary went to the shops, John gave the bag to",
                   "When John and Mary went to the shops, Mary gave the bag to", " Mary", " John"},
                  {});
  std::vector<std::string> entries;
  for (const PatchSite site : {PatchSite::Head, PatchSite::Resid}) {
    std::chrono::duration<double> best = std::chrono::hours(1);
    Patching result;
    for (int run = 0; run < 3; ++run) {
      const auto start = std::chrono::steady_clock::now();
      result = patch(model, {{pair}, site});
      best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
    }
    entries.push_back(fmt::format(R"("{}": {{"seconds": {}, "effects": {}}})", key_of(site),
                                  best.count(), result.effects));
  }
  fmt::print("{{{}}}\n", fmt::join(entries, ", "));
  return 0;
} catch (...) {
  std::fprintf(stderr, "%s\n", current_error().what());
  return 1;
}
