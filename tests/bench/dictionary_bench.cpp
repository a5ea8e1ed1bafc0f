// dictionary_bench MODEL DICTIONARY INDEX: Residua's own times for dictionary_benchmark.py. It
// prints the rate of the forward pass and encoding alone, and the seconds that opening a feature
// takes.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/checkpoint.h"
#include "engine/compute/device.h"
#include "engine/model/forward.h"
#include "engine/units/features/dictionary.h"
#include "engine/units/unit_weights.h"
#include "tests/bench/timing.h"

using namespace residua;

namespace {

// In batches like a scan's, and like a scan's rate it is the mean over one long run.
// Start tokens are run, and not counted.
double encoding_rate(const Model& model, const FeatureLayer& layer, const NeuronIndex& index) {
  constexpr Index kWindows = 8;
  constexpr Index kBatches = 48;
  std::vector<RowPlan> plans;
  Index tokens = 0;
  index.for_each_window([&](const Window& window) {
    tokens += std::ssize(plans.emplace_back(RowPlan{.ids = window.ids}).ids) - 1;
    return std::ssize(plans) < kWindows;
  });
  const BatchPlan together{
      {{layer.input.site(), [&](const ConstMatrixRef& x) { layer.encode(x); }}}};
  const double seconds = best_of(1, [&] {
    for (Index i = 0; i < kBatches; ++i) forward(model, plans, {}, together);
  });
  return static_cast<double>(kBatches * tokens) / seconds;
}

}  // namespace

int main(int argc, char** argv) try {
  expect(argc == 4, "there are three arguments");
  const Checkpoint checkpoint = open_checkpoint({argv[1]});
  const auto model = load_model(checkpoint, Devices({Device::Cpu}).choose({}).backend);
  const DictionaryPtr dictionary = open_dictionary({{argv[2]}}, model->architecture);
  const NeuronIndex index(argv[3]);
  const Index layer = dictionary->layers()[0];
  const double rate = encoding_rate(*model, dictionary->on(*model, layer), index);
  const FoldedModel weights(model);
  double slowest = 0;
  for (Index feature = 0; feature < dictionary->files().first().features(); feature += 1000) {
    const Unit unit{dictionary->key(), layer, feature};
    slowest = std::max(slowest, best_of(1, [&] {
                         index.report(unit);
                         logit_weights(weights, unit, 10);
                       }));
  }
  fmt::print("{}\n", to_text(Json{{"rate", rate}, {"opening", slowest}}));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
