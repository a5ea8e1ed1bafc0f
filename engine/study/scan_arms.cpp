#include "engine/study/scan_arms.h"

#include <fmt/format.h>

#include "engine/checkpoint/checkpoint.h"
#include "engine/units/index/index.h"
#include "engine/units/scan/scan.h"
#include "engine/units/spaces/registry.h"

namespace residua::study {

bool needs_scan(const Arm& arm) {
  // A missing or damaged index is then reported as one, and not looked for on the hub.
  return !arm.index.ends_with(".index") && !NeuronIndex::is_index(arm.index);
}

void scan_arms(Plan& plan, const fs::path& study, const CorpusRequest& corpus, Devices& devices,
               const Task& task) {
  plan.validate();
  if (std::ranges::none_of(plan.arms, needs_scan)) return;
  ScanRequest request{.corpus = corpus, .seed = plan.seed};
  if (!space_named(plan.space).traits().scanned_by_default) request.spaces = {plan.space};
  if (const auto other = std::ranges::find_if_not(plan.arms, needs_scan);
      other != plan.arms.end()) {
    const IndexInfo info = NeuronIndex(other->index).info();
    if (corpus.paths.empty()) request.corpus = info.corpora[0].request;
    request.window = info.window;
    request.start_token = info.provenance.start_token.has_value();
  }
  for (Arm& arm : plan.arms) {
    if (!needs_scan(arm)) continue;
    if (request.corpus.paths.empty())
      throw Error(arm.index, "it is not a neuron index",
                  "If it is a model, give text to scan it on");
    request.source = {arm.index};
    const Checkpoint checkpoint = open_checkpoint(request.source, task);
    request.layers = plan.layers;
    std::erase_if(request.layers,
                  [&](Index layer) { return layer >= checkpoint.architecture().n_layers; });
    request.index =
        fs::path(study).replace_extension(fmt::format("{}.index", &arm - plan.arms.data() + 1));
    const auto backend = devices.choose(checkpoint.resident_bytes).backend;
    scan(FoldedModel(load_model(checkpoint, backend, task)), request, task);
    arm.index = request.index;
  }
}

}  // namespace residua::study
