#include <nlohmann/json.hpp>

#include "app/context.h"
#include "app/json_table.h"
#include "engine/core/strings.h"
#include "ui/figures/training_figures.h"

namespace residua::app {
namespace {

struct EvalOptions {
  std::vector<std::string> files;
  std::vector<std::string> others;
  std::optional<Index> limit;
  bool normalized = false;
};

Json result_json(const train::Evaluation& result) {
  return {{"n", std::llround(result.accuracy.n)},
          {"accuracy", result.accuracy.value},
          {"low", result.accuracy.low},
          {"high", result.accuracy.high},
          {"accuracy_normalized", result.normalized.value},
          {"perplexity", result.perplexity}};
}

void evaluate_models(Context& context, const EvalOptions& o) {
  const Arguments& given = context.arguments();
  train::EvaluationGrid grid{o.others, o.files, o.limit.value_or(0)};
  grid.models.insert(grid.models.begin(), given.open.model);
  Json results = Json::array();
  const auto load = [&](const std::string& name) {
    return context.load(context.open(results.empty() ? given.open : OpenRequest{name}));
  };
  const auto record = [&](const train::EvaluationGrid& so_far) {
    const train::Evaluation& result = so_far.results.back();
    if (result.cut > 0)
      context.note("To fit the context, " + counted(result.cut, "question") +
                   " lost their first tokens.");
    Json row = result_json(result);
    row["model"] = so_far.models[results.size() / so_far.files.size()];
    row["file"] = so_far.files[results.size() % so_far.files.size()];
    results.push_back(row);
  };
  grid = evaluate_all(grid, !given.no_bos, load, record, context.task());
  if (context.writes()) context.write_figure(ui::evaluation_chart(grid, o.normalized));
  context.print(
      grid.results[0].provenance,
      [&] {
        Json first = result_json(grid.results[0]);
        first["results"] = results;
        return first;
      },
      [&] { return to_tables({{"results", results}}); });
}

}  // namespace

Command eval_command() {
  const auto o = std::make_shared<EvalOptions>();
  return {
      .name = "eval",
      .summary = "Score models on tasks: choices, last words and exact answers",
      .outputs = {"svg", "pdf", "png", "csv"},
      .options = {{"FILE", "", "Tasks in JSON Lines, or folders of them", &o->files},
                  {"--limit", "N", "Only the first rows of each", &o->limit, {}, 1, 1'000'000'000},
                  {"--with", "MODEL", "Another model; may be repeated", &o->others},
                  {"--normalized", "", "Chart choices by log-probability for each character",
                   &o->normalized}},
      .run = [o](Context& context) { evaluate_models(context, *o); }};
}

}  // namespace residua::app
