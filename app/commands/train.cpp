#include <fmt/format.h>

#include "app/command.h"
#include "app/interruption.h"
#include "engine/analyses/curves.h"
#include "engine/core/strings.h"
#include "ui/charts/export.h"

namespace residua::app {
namespace {

Json run_comparison(Context& context, const train::Recipe& recipe, train::Dataset& data,
                    const std::shared_ptr<Backend>& backend, const Task& task) {
  const CurvesAnalysis::Logs logs{{}, compare(recipe, data, context.output, backend, task)};
  Context::with_qt([&] {
    for (const auto& choice : kChoices<CurvesAnalysis::Figure>) {
      const ui::FigurePtr figure =
          ui::figure_of(CurvesAnalysis{{context.output}, {}, choice.value}, logs);
      for (const std::string extension : {".svg", ".csv"})
        ui::export_figure(*figure, context.output / (choice.key + extension), {});
    }
  });
  return CurvesAnalysis{}.to_json(logs, context);
}

Json run_one(Context& context, const train::Recipe& recipe, train::Dataset& data,
             const std::shared_ptr<Backend>& backend, const Task& task) {
  const train::TrainResult result = train::train(recipe, data, context.output, backend, task);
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

struct Train {
  static constexpr About about{"train", "Train a model, or the arms of a comparison; or resume",
                               kReadsFiles, kWritesFolder};

  std::string source;
  std::vector<std::string> corpus;
  std::optional<Index> steps;

  void parameters(Parameters& p) {
    p("recipe", source, "A TOML file, the name of a bundled one, or a run's folder")
        .argument("RECIPE")
        .input();
    p("corpus", corpus, "In place of the recipe's")
        .shown_as("PATH")
        .several()
        .input(InputKind::Corpus);
    p("steps", steps, "In place of the recipe's; more than a run has had extends it")
        .range(1, 100'000'000);
  }

  void run(Context& context) const try {
    const Inputs& given = context.inputs;
    train::Recipe recipe = train::RunFolder::is_run(source)
                               ? train::RunFolder::recipe_of(source)
                               : train::read_recipe(recipe_path(source));
    if (!corpus.empty()) recipe.set_corpus(corpus);
    if (steps) recipe.training.set_steps(*steps);
    if (given.seed) recipe.seed = *given.seed;
    if (!given.open.tokenizer.empty()) recipe.data.tokenizer = given.open.tokenizer;
    const std::string extension = train::RunFolder::extend(context.output, recipe);
    train::RunFolder::check(context.output, recipe);
    if (!extension.empty()) context.note(extension);
    const DeviceChoice choice = context.devices->choose(train::workload_of(recipe));
    if (!choice.note.empty()) context.note(choice.note);
    train::Dataset data(recipe.data, recipe.model.n_ctx, context.task);
    std::ranges::for_each(data.notes(), context.note);
    context.note(data.summary(recipe.training));
    const Json result = (recipe.comparison ? run_comparison : run_one)(
        context, recipe, data, choice.backend, until_interrupted(context.task));
    context.print({.model = context.output,
                   .device = choice.backend->name(),
                   .precision = key_of(choice.backend->precision()),
                   .start_token = data.vocabulary().start_token,
                   .seed = recipe.seed},
                  result);
  } catch (const Cancelled&) {
    throw Error("Training was stopped, and what it had done is saved",
                "The same command resumes it");
  }
};

}  // namespace

Command train_command() { return workflow<Train>(); }

}  // namespace residua::app
