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
  ui::EvaluationGrid grid{o.others, o.files, o.limit.value_or(0)};
  grid.models.insert(grid.models.begin(), given.open.model);
  std::vector<std::vector<train::Question>> tasks(o.files.size());
  for (std::size_t i = 0; i < tasks.size(); ++i)
    tasks[i] = train::read_questions(o.files[i], grid.limit);
  Json results = Json::array();
  for (const std::string& name : grid.models) {
    const auto model =
        context.load(context.open(grid.results.empty() ? given.open : OpenRequest{name}));
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const auto& result =
          grid.results.emplace_back(evaluate(*model, tasks[i], !given.no_bos, context.task()));
      if (result.cut > 0)
        context.note("To fit the context, " + counted(result.cut, "question") +
                     " lost their first tokens.");
      results.push_back(result_json(result));
      results.back().update({{"model", name}, {"file", o.files[i]}});
    }
  }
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
      .options = {{"FILE", "", "Tasks, in JSON Lines", &o->files},
                  {"--limit", "N", "Only the first rows of each", &o->limit, {}, 1, 1'000'000'000},
                  {"--with", "MODEL", "Another model; may be repeated", &o->others},
                  {"--normalized", "", "Chart choices by log-probability for each character",
                   &o->normalized}},
      .run = [o](Context& context) { evaluate_models(context, *o); }};
}

}  // namespace residua::app
