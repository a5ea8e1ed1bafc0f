#include <cmath>
#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/context.h"
#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "ui/figures/prediction_figures.h"
#include "ui/figures/text_figures.h"

namespace residua::app {
namespace {

struct RunOptions {
  std::vector<std::string> sites;
  std::string figure = "loss";
  std::optional<Index> position;
  std::optional<Index> top;
};

std::vector<Site> named_sites(const RunOptions& options, const Architecture& architecture) {
  std::set<Site> sites;
  for (const std::string& name : options.sites) {
    for (const Site site : find_sites(name, architecture)) sites.insert(site);
  }
  return {sites.begin(), sites.end()};
}

void save_sites(Context& context, const PromptRun& run) {
  std::vector<TensorToWrite> tensors;
  tensors.reserve(run.sites.size());
  for (const auto& kept : run.sites) {
    tensors.push_back({kept.first.name(),
                       site_shape(run.model->architecture, kept.first, run.length()),
                       [&] { return run.model->backend->download(kept.second); }});
  }
  // Sites hold the values of the weights as loaded.
  Provenance provenance = run.provenance;
  provenance.folded = false;
  context.write_tensors(tensors, provenance);
}

Json to_json(const PromptRun& run, Index position) {
  Json tokens = Json::array();
  for (Index i = 0; i < run.length(); ++i) tokens.push_back(escape_invalid_utf8(run.token_text(i)));
  Json predictions = Json::array();
  for (const Prediction& next : run.predictions[position]) {
    predictions.push_back({{"id", next.id},
                           {"text", escape_invalid_utf8(run.model->vocabulary.text_of(next.id))},
                           {"log_prob", tidy(next.log_prob)}});
  }
  return {{"ids", run.prompt.ids},
          {"tokens", tokens},
          {"loss", tidy(mean_loss(run.token_losses))},
          {"token_losses", tidy(run.token_losses)},
          {"predictions", predictions}};
}

std::string to_table(const PromptRun& run, Index position) {
  const auto number = [](float value) { return ui::decimal(value, 4).toStdString(); };
  std::string out = "position      loss  token\n";
  for (Index i = 0; i < run.length(); ++i) {
    out += fmt::format("{:8} {:>9}  {}\n", i, i > 0 ? number(run.token_losses[i - 1]) : "",
                       token_label(run.token_text(i)));
  }
  out += fmt::format("    mean {:>9}\n\nAfter position {}:\n", number(mean_loss(run.token_losses)),
                     position);
  for (const Prediction& next : run.predictions[position]) {
    out += fmt::format("{:17.2f}%  {}\n", 100 * std::exp(next.log_prob),
                       token_label(run.model->vocabulary.text_of(next.id)));
  }
  return out;
}

void run_model(Context& context, const RunOptions& options) {
  if (options.sites.empty() == context.writes(".safetensors")) {
    throw UsageError("--save and -o FILE.safetensors go together");
  }
  const Checkpoint checkpoint = context.open();
  const Index n_ctx = checkpoint.architecture().n_ctx;
  const PromptRunRequest request{.prompt = context.encode(checkpoint.vocabulary, n_ctx),
                                 .losses = true,
                                 .top_k = options.top.value_or(ui::kShownPredictions),
                                 .sites = named_sites(options, checkpoint.architecture())};
  const Index position = Context::position_in(request.prompt, options.position);
  const ui::RunPtr run = context.run(checkpoint, request);

  if (context.writes(".safetensors")) {
    save_sites(context, *run);
  } else if (context.writes()) {
    context.write_figure(options.figure == "predictions" ? ui::prediction_bars(run, position)
                         : options.figure == "text"
                             ? ui::loss_text(std::make_shared<ui::TokenFlow>(run))
                             : ui::token_loss_chart(run));
  }
  const auto json = [&] {
    Json out = to_json(*run, position);
    if (run->before) out["before"] = to_json(*run->before, position);
    return out;
  };
  context.print(run->provenance, json, [&] {
    return (run->before ? "Before\n" + to_table(*run->before, position) + "\nAfter\n" : "") +
           to_table(*run, position);
  });
}

}  // namespace

Command run_command() {
  const auto o = std::make_shared<RunOptions>();
  return {
      .name = "run",
      .summary = "Losses, predictions and activations for a text",
      .reads_text = true,
      .outputs = {"svg", "pdf", "png", "csv", "safetensors"},
      .options = {{"--save", "SITE",
                   "An activation to write, such as blocks.5.attn.hook_pattern; * matches anything",
                   &o->sites},
                  {"--position", "N", "Whose next token to predict (default: the last)",
                   &o->position},
                  {"--top", "N", "How many predictions (default: 10)", &o->top, {}, 1},
                  {"--figure",
                   "",
                   "What -o draws (default: loss)",
                   &o->figure,
                   {"loss", "text", "predictions"}}},
      .run = [o](Context& context) { run_model(context, *o); },
      .intervenes = true};
}

}  // namespace residua::app
