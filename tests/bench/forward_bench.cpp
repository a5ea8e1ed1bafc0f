// forward_bench MODEL CORPUS TOKENS: prints the tokens a second of the forward pass alone, on a
// scan's windows and batches, as far as the last layer's neurons.

#include <chrono>

#include <fmt/core.h>

#include "engine/model/forward.h"
#include "engine/neurons/scan.h"
#include "engine/neurons/windows.h"
#include "tests/support/fixtures.h"

using namespace residua;

int main(int argc, char** argv) try {
  if (argc != 4) throw Error("Usage: forward_bench MODEL CORPUS TOKENS", "");
  const auto model = test::open_model({argv[1]});
  const Site last = neuron_site(model->architecture, model->architecture.n_layers - 1);
  std::vector<std::vector<RowPlan>> batches(1);
  Index tokens = 0;
  const CorpusOutline outline = cut_windows(
      model->vocabulary, {{{argv[2]}, {}, std::stoll(argv[3])}, 128, model->vocabulary.start_token},
      [&](CutWindow&& window) {
        if (tokens >= ScanRequest{}.batch_tokens) {
          batches.emplace_back();
          tokens = 0;
        }
        tokens += std::ssize(window.ids);
        batches.back().push_back({.ids = window.ids, .keep = {{last, [](const ConstView&) {}}}});
      });
  const auto start = std::chrono::steady_clock::now();
  for (const std::vector<RowPlan>& batch : batches) forward(*model, batch);
  fmt::print("{}\n",
             static_cast<double>(outline.tokens) /
                 std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return 0;
} catch (...) {
  std::fprintf(stderr, "%s\n", current_error().what());
  return 1;
}
