// card_check info | suite | far | short | time [LAYERS HEADS ROWS]: the parts of check-card that
// run on the GPU.

#include <algorithm>
#include <chrono>

#include <fmt/format.h>

#include "engine/compute/gpu.h"
#include "engine/compute/source_hashes.h"
#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "tests/cuda/card/model_check.h"

using namespace residua;

namespace {

constexpr Index kTokens = 128;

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
  const bool has_all = std::stod(find_cards().cards.front().capability) >= 8;
  std::vector<std::shared_ptr<Backend>> backends;
  for (const Precision precision : kPrecisions) {
    if (has_all || precision == Precision::Float32) backends.push_back(open_gpu(precision, 1));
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

// The median, after a warm-up, until the card has finished.
double seconds_for(Backend& backend, const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  const Tensor marker = backend.upload(std::array{0.0F}, 1);
  std::vector<double> times;
  double total = 0;
  while (times.size() < 3 || (total < 1 && times.size() < 101)) {
    const auto start = Clock::now();
    work();
    backend.download(marker);
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    total += times.back();
  }
  std::sort(times.begin() + 1, times.end());
  return times[(times.size() + 1) / 2];
}

void print_timings(const std::shared_ptr<Backend>& backend, Index layers, Index heads, Index rows) {
  const Model model = test::random_model(test::gpt2_shaped(layers, heads, 64, 50257), backend);
  RowPlan patterns{std::vector<TokenId>(kTokens)};
  for (Index i = 0; i < kTokens; ++i) patterns.ids[i] = static_cast<TokenId>(i * 389);
  const std::vector<RowPlan> batch(
      rows, {.ids = patterns.ids,
             .keep = {{{SiteKind::ResidPost, layers - 1}, [](const ConstMatrixRef&) {}}}});
  for (Index layer = 0; layer < layers; ++layer)
    patterns.keep.push_back({{SiteKind::Pattern, layer}});

  // The batch's own products, with no bias and nothing between them: cuBLAS's rate on this work.
  const Index d_mlp = model.architecture.d_mlp;
  const Tensor in = backend->clone(ConstMatrixRef(model.weights.layers[0].mlp_in.matrix)
                                       .row_range(0, 1)
                                       .repeated(rows * kTokens));
  const Tensor out = backend->tensor(in.rows, d_mlp);
  const auto products = [&] {
    for (const LayerWeights& w : model.weights.layers) {
      for (const Linear* each : {&w.q, &w.k, &w.v, &w.o, &w.mlp_in, &w.mlp_out}) {
        backend->run(ops::Product{in.col_range(0, each->matrix.rows), each->matrix,
                                  out.col_range(0, each->matrix.cols)});
      }
    }
  };
  fmt::print(
      R"({{"precision": "{}", "layers": {}, "heads": {}, "rows": {}, "patterns": {}, "batch": {}, "products": {}}})"
      "\n",
      key_of(backend->precision()), layers, heads, rows,
      seconds_for(*backend, [&] { forward(model, patterns); }),
      seconds_for(*backend, [&] { forward(model, batch); }), seconds_for(*backend, products));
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
    const auto size = [&](std::size_t at, Index usual) {
      return at < arguments.size() ? std::stoll(arguments[at]) : usual;
    };
    for (const auto& backend : each_precision())
      print_timings(backend, size(1, 12), size(2, 12), size(3, 64));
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
