// task_bench JOB MODEL ROWS HEADS: Residua's side of task_benchmark.py. It prints the seconds, the
// arithmetic that the work needs, and numbers to compare with the peer's.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/checkpoint.h"
#include "engine/compute/device.h"
#include "engine/model/forward.h"
#include "engine/paths/discovery/edge_scores.h"
#include "engine/paths/discovery/unit_graph.h"
#include "engine/paths/tasks/patching.h"
#include "tests/bench/timing.h"

using namespace residua;

namespace {

// In floating-point operations: the products with the weights of the last `layers` layers. Once the
// last layer has its queries, keys and values, only the last token counts.
Index cost_of_run(const Architecture& a, Index tokens, Index layers) {
  const Index inputs = (a.n_heads + 2 * a.n_kv_heads) * a.d_head;
  const Index rest = a.n_heads * a.d_head + (a.mlp == MlpKind::Gated ? 3 : 2) * a.d_mlp;
  return 2 * a.d_model * (tokens * layers * inputs + (tokens * (layers - 1) + 1) * rest);
}

Json faithfulness(const Experiment& experiment) {
  const Architecture& a = experiment.model->architecture;
  Index flops = 0;
  for (const PromptPair& row : experiment.task->rows)
    flops += 3 * cost_of_run(a, row.length(), a.n_layers);
  float result = 0;
  const double seconds = best_of(3, [&] { result = measure(experiment).faithfulness().value; });
  return {{"seconds", seconds}, {"flops", flops}, {"result", {result}}};
}

// Each head needs the layers from its own on, at the positions from the first that it changes.
Json head_sweep(const Experiment& experiment, bool at_end) {
  const Architecture& a = experiment.model->architecture;
  Index flops = 0;
  for (const PromptPair& row : experiment.task->rows) {
    const Index changed = at_end ? 1 : row.length() - first_difference(row);
    flops += 2 * cost_of_run(a, row.length(), a.n_layers);
    for (Index layers = 1; layers <= a.n_layers; ++layers)
      flops += a.n_heads * cost_of_run(a, changed, layers);
  }
  PatchRequest request{.direction = PatchDirection::Noise};
  if (at_end) request.at.names = {kEndPosition};
  std::vector<float> result;
  const double seconds =
      best_of(2, [&] { result = patch(experiment.model, experiment.task, request).effects(); });
  return {{"seconds", seconds}, {"flops", flops}, {"result", result}};
}

// Each step goes forwards and backwards from the prompts' first difference, and the clean prompt is
// run once. Each edge's score is then one product over those positions.
Json edge_scores(const Experiment& experiment) {
  const Architecture& a = experiment.model->architecture;
  const EdgeScoreRequest request;
  Index flops = 0;
  for (const PromptPair& row : experiment.task->rows) {
    const Index changed = row.length() - first_difference(row);
    flops += cost_of_run(a, row.length(), a.n_layers) +
             2 * request.steps * cost_of_run(a, changed, a.n_layers) +
             2 * changed * a.d_model * (a.n_layers * a.n_heads * a.d_head + EdgeSpace(a).size());
  }
  std::vector<float> result;
  const double seconds = best_of(
      2, [&] { result = score_edges(*experiment.model, *experiment.task, request).scores; });
  return {{"seconds", seconds}, {"flops", flops}, {"result", result}};
}

// The graph with its edges and measured ablations, in turns with a plain pass over its prompt.
Json graph(const std::shared_ptr<const Model>& model) {
  const auto ids = [&](const char* text) { return model->vocabulary.encode({.text = text}).ids; };
  const std::vector<TokenId> prompt = ids("The keys to the old cabinet in the dusty back room");
  const GraphRequest request{prompt,
                             {std::ssize(prompt) - 1, ids(" are").back(), ids(" is").back()}};
  double seconds = INFINITY;
  double pass = INFINITY;
  for (int turn = 0; turn < 5; ++turn) {
    pass = std::min(pass, best_of(3, [&] { forward(*model, RowPlan{.ids = prompt, .top_k = 1}); }));
    seconds = std::min(seconds, best_of(1, [&] { unit_graph(model, request); }));
  }
  return {{"seconds", seconds}, {"pass", pass}, {"tokens", prompt.size()}, {"nodes", request.top}};
}

Json run_job(const std::string& job, const Experiment& experiment) {
  if (job == "faithfulness") return faithfulness(experiment);
  if (job == "edges") return edge_scores(experiment);
  return job == "graph" ? graph(experiment.model) : head_sweep(experiment, job == "sweep-end");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5)
    throw Error("Usage: task_bench faithfulness|sweep|sweep-end|edges|graph MODEL ROWS HEADS", "");
  const std::string job = argv[1];
  const Devices devices({Device::Cpu});
  const auto model = load_model(open_checkpoint({argv[2]}), devices.cpu());
  const Experiment experiment{.model = model,
                              .task = std::make_shared<const PromptTask>(make_task(
                                  {.file = argv[3]}, {}, model->vocabulary, model->architecture)),
                              .circuit = TaskCircuit::parse({argv[4]}, model->architecture)};
  fmt::print("{}\n", run_job(job, experiment).dump());
  return 0;
} catch (...) {
  std::fprintf(stderr, "%s\n", current_error().what());
  return 1;
}
