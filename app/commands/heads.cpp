#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/context.h"
#include "ui/figures/head_figures.h"

namespace residua::app {
namespace {

struct HeadsOptions {
  std::optional<Index> runs;
  std::optional<Index> length;
  std::string score = key_of(HeadScore::Induction);
  std::string figure = "map";
};

Json to_json(const HeadScores& scores, const Architecture& architecture) {
  Json heads = Json::array();
  for (const HeadId id : all_heads(architecture)) {
    Json& head = heads.emplace_back(Json{{"head", id.name()}});
    for (const HeadScore score : kHeadScores) head[key_of(score)] = tidy(scores.of(score, id));
  }
  return {{"heads", heads},
          {"runs", scores.runs},
          {"length", scores.length},
          {"sequences", scores.sequences},
          {"losses", tidy(scores.losses)}};
}

std::string to_table(const HeadScores& scores, HeadScore order) {
  std::string out = "head  ";
  for (const HeadScore score : kHeadScores) out += fmt::format("{:>17}", key_of(score));
  for (const HeadId id : scores.ranked(order)) {
    out += fmt::format("\n{:<6}", id.name());
    for (const HeadScore score : kHeadScores) out += fmt::format("{:17.4f}", scores.of(score, id));
  }
  return out + "\n";
}

void run_head_scores(Context& context, const HeadsOptions& options) {
  const Arguments& arguments = context.arguments();
  const auto model = context.load(context.open());
  HeadScoresRequest request{.length = options.length.value_or(0),
                            .seed = arguments.seed,
                            .start_token = !arguments.no_bos};
  request.runs = options.runs.value_or(request.runs);
  const auto scores =
      std::make_shared<const HeadScores>(score_heads(*model, request, context.task()));
  const HeadScore score =
      *std::ranges::find(kHeadScores, options.score, [](HeadScore each) { return key_of(each); });
  if (context.writes()) {
    context.write_figure(options.figure == "loss" ? ui::repeated_loss_chart(scores, arguments.open)
                                                  : ui::head_map(scores, score, arguments.open));
  }
  context.print(
      scores->provenance, [&] { return to_json(*scores, model->architecture); },
      [&] { return to_table(*scores, score); });
}

}  // namespace

Command heads_command() {
  const auto o = std::make_shared<HeadsOptions>();
  std::vector<std::string> scores;
  scores.reserve(kHeadScores.size());
  for (const HeadScore score : kHeadScores) scores.emplace_back(key_of(score));
  return {
      .name = "heads",
      .summary = "Score every head on repeated random tokens",
      .outputs = {"svg", "pdf", "png", "csv"},
      .options =
          {{"--runs", "N", "Sequences to average over (default: 8)", &o->runs, {}, 1},
           {"--length", "N", "Tokens in each of the two copies (default: 50)", &o->length, {}, 2},
           {"--score", "", "What to sort and colour by (default: induction)", &o->score, scores},
           {"--figure", "", "What -o draws (default: map)", &o->figure, {"map", "loss"}}},
      .run = [o](Context& context) { run_head_scores(context, *o); }};
}

}  // namespace residua::app
