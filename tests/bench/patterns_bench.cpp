// patterns_bench MODEL TOKENS: prints the seconds of each repeat, as JSON, for all attention
// patterns alone and with the losses. compare_with_transformer_lens.py runs it.

#include <chrono>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/core/error.h"
#include "engine/core/random.h"
#include "engine/paths/attention.h"
#include "tests/support/fixtures.h"

using namespace residua;

namespace {

std::vector<double> time_patterns(const std::shared_ptr<const Model>& model, Index tokens,
                                  bool losses) {
  const Architecture& a = model->architecture;
  Random random(0);
  PromptRunRequest request{.attention_layers = a.n_layers, .losses = losses};
  for (Index i = 0; i < tokens; ++i)
    request.prompt.ids.push_back(static_cast<TokenId>(random.below(a.d_vocab)));
  std::vector<double> seconds;
  for (int repeat = 0; repeat < (tokens > 256 ? 3 : 7); ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    attention_patterns(run_prompt(model, request), {all_heads(a)});
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return seconds;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw Error("Usage: patterns_bench MODEL TOKENS", "");
  const auto model = test::open_model({argv[1]});
  const Index tokens = std::stoll(argv[2]);
  fmt::print("{{\"patterns\": {}, \"with_losses\": {}}}\n", time_patterns(model, tokens, false),
             time_patterns(model, tokens, true));
  return 0;
} catch (...) {
  std::fprintf(stderr, "%s\n", current_error().what());
  return 1;
}
