#include "tests/cuda/card/workloads.h"

#include "engine/model/forward.h"
#include "engine/paths/tasks/patching.h"
#include "engine/train/loss.h"

namespace residua::test {
namespace {

constexpr Index kRowTokens = 128;

IndexInfo scan_info(const Model& model, Index windows) {
  const Architecture& a = model.architecture;
  IndexInfo info{.provenance = model.provenance(false), .d_vocab = a.d_vocab, .window = kRowTokens};
  info.provenance.seed = 0;
  info.provenance.folded = true;
  for (Index layer = 0; layer < a.n_layers; ++layer) info.layers.push_back(layer);
  info.spaces = {{kNeuronSpace, a.d_mlp, info.layers}, {kHeadSpace, a.n_heads, info.layers}};
  info.corpora = {{.tokens = windows * kRowTokens, .done = std::vector<bool>(windows)}};
  return info;
}

}  // namespace

void make_patterns(const Model& model) {
  RowPlan plan{some_ids(kRowTokens, model.architecture.d_vocab)};
  for (Index layer = 0; layer < model.architecture.n_layers; ++layer)
    plan.keep.push_back({{SiteKind::Pattern, layer}});
  forward(model, plan);
}

void run_batch(const Model& model, Index rows) {
  const std::vector<RowPlan> plans(rows, {some_ids(kRowTokens, model.architecture.d_vocab)});
  const Keep last{{SiteKind::ResidPost, model.architecture.n_layers - 1},
                  [](const ConstMatrixRef&) {}};
  forward(model, plans, {}, {.keep = {last}});
}

std::vector<float> losses_on(const Model& model, Index tokens) {
  return forward(model,
                 RowPlan{.ids = some_ids(tokens, model.architecture.d_vocab), .losses = true})
      .token_losses;
}

void patch_heads(const SharedModel& model) {
  PromptPair pair{.clean = {some_ids(15, model->architecture.d_vocab)}};
  pair.corrupt = pair.clean;
  pair.corrupt.ids[10] ^= 1;
  pair.answer = {{1}};
  pair.positions = {{"END", 14}};
  pair.versus = {{2}};
  patch(model, std::make_shared<const PromptTask>(PromptTask{.rows = {pair}}), {PatchSite::Head});
}

RandomScan::RandomScan(const SharedModel& model, Index windows, const fs::path& index)
    : model_(model), scanner_(model_, scan_info(*model, windows), index, false) {}

void RandomScan::add(Index count) {
  std::vector<CutWindow> windows(count);
  for (CutWindow& window : windows) {
    window.ordinal = done_++;
    window.ids = some_ids(kRowTokens, model_.architecture().d_vocab, window.ordinal);
    for (Index i = 0; i < kRowTokens; ++i) window.places.push_back(mixed(window.ordinal, i));
  }
  scanner_.add(std::move(windows), {});
}

RandomTraining::RandomTraining(const train::ModelRecipe& recipe, Index vocabulary, Index rows,
                               const std::shared_ptr<Backend>& backend)
    : parameters_(recipe, {vocabulary}, backend) {
  parameters_.initialize(0);
  for (Index row = 0; row < rows; ++row)
    rows_.push_back(some_ids(recipe.n_ctx + 1, vocabulary, row));
}

void RandomTraining::step() {
  train::loss_and_gradient(parameters_, rows_, optimizer_.gradient);
  optimizer_.step({}, ++steps_);
}

}  // namespace residua::test
