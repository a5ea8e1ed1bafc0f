// Training, and what is drawn from its logs and checkpoints.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "app/context.h"
#include "app/interruption.h"
#include "app/json_table.h"
#include "engine/checkpoint/bundled.h"
#include "engine/core/strings.h"
#include "engine/train/run_folder.h"
#include "ui/charts/export.h"
#include "ui/figures/training_figures.h"

namespace residua::app {
namespace {

struct TrainOptions {
  std::string source;
  std::vector<std::string> corpus;
  std::vector<std::string> runs;
  std::string score;
  std::string figure;
  std::optional<Index> steps, most, mark;
};

std::vector<std::string> score_names() {
  std::vector<std::string> names(kHeadScores.size());
  std::ranges::transform(kHeadScores, names.begin(), [](HeadScore score) { return key_of(score); });
  return names;
}

HeadScore score_named(const std::string& name) {
  return name.empty()
             ? HeadScore::Induction
             : *std::ranges::find(kHeadScores, name, [](HeadScore each) { return key_of(each); });
}

void print_result(Context& context, const Provenance& provenance, const Json& result) {
  context.print(provenance, [&] { return result; }, [&] { return to_tables(result); });
}

Json comparison_json(const train::Comparison& comparison) {
  Json arms = Json::array();
  for (const train::ComparedArm& arm : comparison.arms) {
    arms.push_back({{"activation", arm.activation},
                    {"width", arm.width},
                    {"size", arm.size},
                    {"loss", arm.loss.value},
                    {"loss_least", arm.loss.low},
                    {"loss_most", arm.loss.high},
                    {"equivalent_size", arm.equivalent_size.value},
                    {"size_least", arm.equivalent_size.low},
                    {"size_most", arm.equivalent_size.high}});
  }
  return {
      {"runs", comparison.runs.size()}, {"exponent", comparison.baseline.exponent}, {"arms", arms}};
}

Json run_comparison(Context& context, const train::Recipe& recipe, train::Dataset& data,
                    const std::shared_ptr<Backend>& backend, const Task& task) {
  const fs::path folder = context.arguments().output;
  const train::Comparison comparison = compare(recipe, data, folder, backend, task);
  Context::with_qt([&] {
    for (int i = 0; i < std::ssize(ui::comparison_figure_names()); ++i) {
      const auto figure =
          ui::comparison_figure(comparison, folder, static_cast<ui::ComparisonFigure>(i));
      for (const char* extension : {".svg", ".csv"})
        ui::export_figure(*figure, folder / (ui::comparison_figure_names()[i] + extension), {});
    }
  });
  return comparison_json(comparison);
}

Json run_one(Context& context, const train::Recipe& recipe, train::Dataset& data,
             const std::shared_ptr<Backend>& backend, const Task& task) {
  const train::TrainResult result =
      train::train(recipe, data, context.arguments().output, backend, task);
  const train::LogEntry& last = result.log.back();
  context.note(fmt::format("{} The held-out loss is {:.4f}.",
                           result.resumed_step == last.step
                               ? "The run had finished already."
                               : "Trained to step " + grouped(last.step) + ".",
                           last.held_out_loss));
  return {{"steps", last.step},
          {"tokens", last.tokens},
          {"loss", last.loss},
          {"held_out_loss", last.held_out_loss},
          {"resumed_step", result.resumed_step},
          {"parameters", result.parameters},
          {"tokens_per_second", result.tokens_per_second}};
}

void train_recipe(Context& context, const TrainOptions& o) try {
  if (!context.writes()) throw UsageError("train needs -o FOLDER");
  const Arguments& given = context.arguments();
  train::Recipe recipe = train::RunFolder::is_run(o.source)
                             ? train::RunFolder::recipe_of(o.source)
                             : train::read_recipe(recipe_path(o.source));
  if (!o.corpus.empty()) recipe.set_corpus(o.corpus);
  if (o.steps) recipe.training.set_steps(*o.steps);
  if (given.has_seed) recipe.seed = given.seed;
  if (!given.open.tokenizer.empty()) recipe.data.tokenizer = given.open.tokenizer;
  train::RunFolder::check(given.output, recipe);
  const DeviceChoice choice = context.devices().choose(0);
  if (!choice.note.empty()) context.note(choice.note);
  train::Dataset data(recipe.data, recipe.model.n_ctx, context.task());
  for (const std::string& note : data.notes()) context.note(note);
  context.note(data.summary(recipe.training));
  const Json result = (recipe.comparison ? run_comparison : run_one)(
      context, recipe, data, choice.backend, until_interrupted(context.task()));
  print_result(context,
               {.model = given.output,
                .device = choice.backend->name(),
                .precision = key_of(choice.backend->precision()),
                .start_token = data.vocabulary().start_token,
                .seed = recipe.seed},
               result);
} catch (const Cancelled&) {
  throw Error("Training was stopped, and what it had done is saved", "The same command resumes it");
}

void draw_curves(Context& context, const TrainOptions& o) {
  if (train::RunFolder::is_run(o.runs[0]) && train::RunFolder::recipe_of(o.runs[0]).comparison) {
    if (o.runs.size() > 1 || !o.score.empty())
      throw UsageError("a comparison is drawn by itself, with --figure");
    const train::Comparison comparison = train::read_comparison(o.runs[0]);
    const auto& names = ui::comparison_figure_names();
    const Index which = o.figure.empty() ? 0 : std::ranges::find(names, o.figure) - names.begin();
    if (context.writes())
      context.write_figure(
          ui::comparison_figure(comparison, o.runs[0], static_cast<ui::ComparisonFigure>(which)));
    return print_result(context, {.model = o.runs[0], .seed = comparison.recipe.seed},
                        comparison_json(comparison));
  }
  if (!o.figure.empty()) throw UsageError("--figure is for a comparison's folder");
  if (!o.score.empty() && o.runs.size() > 1) throw UsageError("--score is for one run");
  std::vector<ui::NamedLog> runs;
  Json entries = Json::array();
  for (const std::string& run : o.runs) {
    runs.push_back(
        {run, train::read_log(is_folder(run) ? fs::path(run) : bundled_model(run).value_or(run))});
    for (const train::LogEntry& entry : runs.back().log)
      entries.push_back({{"run", run},
                         {"step", entry.step},
                         {"loss", entry.loss},
                         {"held_out_loss", entry.held_out_loss}});
  }
  if (context.writes())
    context.write_figure(o.score.empty() ? ui::loss_curves(runs)
                                         : ui::score_curves(runs[0], score_named(o.score)));
  print_result(context, {.model = o.runs[0]}, {{"log", entries}});
}

void draw_series(Context& context, const TrainOptions& o) {
  const Arguments& given = context.arguments();
  const HeadScore score = score_named(o.score);
  const train::ScoredSeries series = train::score_series(
      o.source, o.most.value_or(train::kUsualMembers),
      {.seed = given.seed, .start_token = !given.no_bos}, context.devices(), context.task());
  std::optional<Index> marked;
  Json members = Json::array();
  for (Index i = 0; i < std::ssize(series.members); ++i) {
    if (series.members[i].step == o.mark) marked = i;
    const HeadId best = series.scores[i].ranked(score).front();
    members.push_back({{"step", series.members[i].step},
                       {"model", series.members[i].model},
                       {"best_head", best.name()},
                       {"best", tidy(series.scores[i].of(score, best))}});
    if (given.json) members.back()["scores"] = tidy(series.scores[i].of(score));
  }
  const ui::FigurePtr figure = ui::series_curves(series, score, marked);
  if (context.writes()) context.write_figure(figure);
  print_result(context, figure->caption().provenance,
               {{"score", key_of(score)}, {"checkpoints", members}});
}

}  // namespace

std::vector<Command> train_commands() {
  const auto o = std::make_shared<TrainOptions>();
  const std::vector<std::string> figures{"svg", "pdf", "png", "csv"};
  const Option score{"--score", "", "A head score to draw", &o->score, score_names()};
  return {
      {.name = "train",
       .summary = "Train a model, or the arms of a comparison; or resume",
       .takes_model = false,
       .outputs = {kFolderOutput},
       .options = {{"RECIPE", "", "A TOML file, the name of a bundled one, or a run's folder",
                    &o->source},
                   {.name = "--corpus",
                    .value_name = "PATH",
                    .help = "In place of the recipe's",
                    .value = &o->corpus,
                    .takes_several = true},
                   {"--steps", "N", "In place of the recipe's", &o->steps, {}, 1, 100'000'000}},
       .run = [o](Context& context) { train_recipe(context, *o); }},
      {.name = "curves",
       .summary = "Draw the logs of training runs, or of a comparison",
       .takes_model = false,
       .outputs = figures,
       .options = {{"RUN", "", "Folders that train wrote, or bundled models", &o->runs},
                   score,
                   {"--figure", "", "Of a comparison", &o->figure, ui::comparison_figure_names()}},
       .run = [o](Context& context) { draw_curves(context, *o); }},
      {.name = "series",
       .summary = "Score the heads of a series of checkpoints",
       .takes_model = false,
       .outputs = figures,
       .options = {{"SERIES", "", "A folder, a hub id, or org/name@step0,step512", &o->source},
                   score,
                   {"--most", "N", "Checkpoints to open (default: 16)", &o->most, {}, 1, 1000},
                   {"--mark",
                    "STEP",
                    "Draw a rule at this checkpoint",
                    &o->mark,
                    {},
                    0,
                    1'000'000'000'000}},
       .run = [o](Context& context) { draw_series(context, *o); }}};
}

}  // namespace residua::app
