// circuits_bench MODEL: prints as JSON the seconds for the three composition maps, and for all
// heads' full-OV eigenvalues, with nothing cached. It then makes a skip-trigram table, so that the
// process's peak memory covers all three.

#include <chrono>

#include <fmt/core.h>

#include "engine/circuits/composition.h"
#include "engine/circuits/eigenvalues.h"
#include "engine/circuits/skip_trigrams.h"
#include "engine/core/error.h"
#include "tests/support/fixtures.h"

using namespace residua;

int main(int argc, char** argv) try {
  if (argc != 2) throw Error("Usage: circuits_bench MODEL", "");
  setenv("RESIDUA_CACHE_MB", "0", 1);
  const FoldedModel model(test::open_model({argv[1]}));
  const auto now = [] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
  };
  const double start = now();
  for (const CompositionKind kind : kCompositionKinds) composition(model, kind, 0);
  const double middle = now();
  head_spectra(model, {});
  fmt::print("{{\"composition\": {}, \"eigenvalues\": {}}}\n", middle - start, now() - middle);
  skip_trigrams(model, {{{1, 0}}}, Side::Source, 1);
  return 0;
} catch (...) {
  std::fprintf(stderr, "%s\n", current_error().what());
  return 1;
}
