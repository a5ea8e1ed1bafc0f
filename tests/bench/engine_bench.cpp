// engine_bench JOB MODEL [bf16]: Residua's side of benchmark.py. For each piece of work in the job
// it prints the seconds, the arithmetic that the work needs, and numbers to compare with a peer's.

#include <map>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/checkpoint.h"
#include "engine/circuits/composition.h"
#include "engine/circuits/eigenvalues.h"
#include "engine/compute/cpu/multiply.h"
#include "engine/compute/device.h"
#include "engine/compute/parallel.h"
#include "engine/model/forward.h"
#include "engine/paths/attention.h"
#include "engine/paths/tasks/patching.h"
#include "tests/bench/timing.h"

using namespace residua;

namespace {

using ModelPtr = std::shared_ptr<const Model>;

// As in peers.py.
std::vector<TokenId> ids_of(Index count) {
  std::vector<TokenId> ids(count);
  for (Index i = 0; i < count; ++i) ids[i] = static_cast<TokenId>(300 + i * i % 977 * 31);
  return ids;
}

// In floating-point operations: the products, with the masked half of attention left out.
Index cost_of_layers(const Architecture& a, Index tokens) {
  const Index weights = a.d_model * (2 * (a.n_heads + a.n_kv_heads) * a.d_head +
                                     (a.mlp == MlpKind::Gated ? 3 : 2) * a.d_mlp);
  return 2 * tokens * a.n_layers * (weights + tokens * a.n_heads * a.d_head);
}

Json peak(const ModelPtr& model) {
  const int threads = model->backend->threads();
  const bool bf16 = model->backend->precision() == Precision::Bf16;
  std::vector<double> done(threads);
  const double seconds = best_of(9, [&] {
    parallel_for(threads, threads,
                 [&](Index i) { done[i] = cpu::spin_multiply_adds(20'000'000, bf16); });
  });
  const Architecture& a = model->architecture;
  return {{"rate", done[0] * threads / seconds},
          {"device", model->backend->description()},
          {"precision", key_of(model->backend->precision())},
          // A scan stops at the last layer's neurons.
          {"scan_flops", cost_of_layers(a, 128) / 128 - 2 * a.d_mlp * a.d_model}};
}

Json patterns_and_logits(const Model& model, Index tokens) {
  const Architecture& a = model.architecture;
  RowPlan plan{.ids = ids_of(tokens), .keep = {{{SiteKind::Logits}}}, .losses = true};
  for (Index layer = 0; layer < a.n_layers; ++layer)
    plan.keep.push_back({{SiteKind::Pattern, layer}});
  std::vector<float> result;
  const double seconds = best_of(tokens > 256 ? 3 : 9, [&] {
    const RowResult run = forward(model, plan);
    result = model.backend->download(
        run.sites.at({SiteKind::Pattern, a.n_layers - 1}).row_range(tokens - 1, 1));
    result.insert(result.end(), run.token_losses.begin(), run.token_losses.end());
  });
  return {{"seconds", seconds},
          {"flops", cost_of_layers(a, tokens) + 2 * tokens * a.d_model * a.d_vocab_out},
          {"result", result}};
}

// All that the window does at a keystroke: the run, its trace, and every head's pattern.
Json typing(const ModelPtr& model) {
  const Architecture& a = model->architecture;
  PromptRunRequest request{.prompt = {ids_of(128)}, .losses = true, .top_k = 10, .traced = true};
  const PromptRun before = run_prompt(model, request);
  request.prompt.ids = ids_of(129);
  std::vector<float> result;
  const double seconds = best_of(9, [&] {
    const PromptRun run = run_prompt_after(before, request);
    const Patterns patterns = attention_patterns(run, {all_heads(a)});
    const std::vector<float>& last = patterns.heads.rbegin()[a.n_heads - 1].values;
    result.assign(last.end() - run.length(), last.end());
    result.insert(result.end(), run.token_losses.begin(), run.token_losses.end());
  });
  return {{"seconds", seconds}, {"result", result}};
}

Json prompts(const ModelPtr& model) {
  Json all{{"typing", typing(model)}};
  for (const Index tokens : {16, 128, 1024})
    all[std::to_string(tokens)] = patterns_and_logits(*model, tokens);
  return all;
}

Json composition_maps(const ModelPtr& model) {
  std::vector<float> result;
  const double seconds = best_of(3, [&] {
    const FoldedModel folded(model);
    result.clear();
    for (const Composition& map : compositions(folded, kCompositionKinds, 0)) {
      std::ranges::copy_if(map.raw, std::back_inserter(result),
                           [](float score) { return !std::isnan(score); });
    }
  });
  return {{"composition", {{"seconds", seconds}, {"result", result}}}};
}

Json eigenvalues(const ModelPtr& model) {
  const Architecture& a = model->architecture;
  std::vector<double> result;
  const double seconds = best_of(3, [&] {
    result.clear();
    for (const HeadSpectrum& head :
         head_spectra(FoldedModel(model), {Circuit::FullOv, Embedding::Raw}).heads)
      result.push_back(head.positivity);
  });
  const Index flops = 2 * a.d_model * a.d_model * (a.d_vocab + a.n_layers * a.n_heads * a.d_head);
  return {{"eigenvalues", {{"seconds", seconds}, {"flops", flops}, {"result", result}}}};
}

Json patching(const ModelPtr& model) {
  const TaskSource pair{.clean = "When John and Mary went to the shops, John gave the bag to",
                        .corrupt = "When John and Mary went to the shops, Mary gave the bag to",
                        .answer = " Mary",
                        .versus = " John"};
  const auto task = std::make_shared<const PromptTask>(
      make_task(pair, {}, model->vocabulary, model->architecture));
  Json all;
  for (const PatchSite site : {PatchSite::Head, PatchSite::Resid}) {
    Patching sweep;
    const double seconds = best_of(3, [&] { sweep = patch(model, task, {site}); });
    all[key_of(site)] = {{"seconds", seconds}, {"result", sweep.effects()}};
  }
  return all;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, Json (*)(const ModelPtr&)> jobs{{"peak", peak},
                                                              {"prompts", prompts},
                                                              {"composition", composition_maps},
                                                              {"eigenvalues", eigenvalues},
                                                              {"patching", patching}};
  if (argc < 3 || !jobs.contains(argv[1])) throw Error("Usage: engine_bench JOB MODEL [bf16]", "");
  setenv("RESIDUA_CACHE_MB", "0", 1);
  const Devices devices({Device::Cpu, argc > 3 ? Precision::Bf16 : Precision::Float32});
  fmt::print("{}\n",
             jobs.at(argv[1])(load_model(open_checkpoint({argv[2]}), devices.cpu())).dump());
  return 0;
} catch (...) {
  std::fprintf(stderr, "%s\n", current_error().what());
  return 1;
}
