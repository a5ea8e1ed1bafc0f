#include <fmt/format.h>

#include "app/command.h"
#include "app/interruption.h"
#include "engine/analyses/request/options.h"
#include "engine/checkpoint/checkpoint.h"
#include "engine/core/strings.h"
#include "engine/train/dictionary/dictionary_training.h"

namespace residua::app {
namespace {

struct TrainDictionary {
  static constexpr About about{
      "train-dictionary", "Train a TopK sparse autoencoder or transcoder on a model; or resume",
      kReadsFiles, kWritesFolder};

  std::string source;
  std::vector<std::string> corpus;
  std::optional<std::string> column, site;
  bool transcoder = false;
  std::optional<Index> features, k, steps, batch_tokens, window;
  std::optional<double> learning_rate;

  void parameters(Parameters& p) {
    p("source", source,
      "A model; or a recipe: a TOML file, a bundled one's name, or a run's folder")
        .argument("MODEL|RECIPE")
        .input(InputKind::Model);
    p("corpus", corpus, "Files and folders of text, JSON Lines, CSV, TSV or Parquet")
        .shown_as("PATH")
        .several()
        .input(InputKind::Corpus);
    p("column", column, "The corpus's text column (default: found)").shown_as("NAME");
    p("site", site,
      "What it reads, such as blocks.3.hook_mlp_out (default: the stream after the middle layer)")
        .shown_as("NAME");
    p("transcoder", transcoder, "Predict the output of the MLP in the site's layer from its input");
    p("features", features, "How many it has (default: 8 times the site's width)")
        .range(1, (1 << 24) - 1);
    p("k", k, "How many are active on each token (default: 32)").range(1, 1'000'000);
    p("steps", steps, "Of training (default: 2000)").range(1, train::DictionaryRecipe::kMostSteps);
    p("batch-tokens", batch_tokens, "For each step (default: 4096)").range(2, 1'000'000);
    p("window", window, "Positions read at once, with the start token (default: 128)")
        .range(2, 1'000'000);
    p("learning-rate", learning_rate, "Adam's highest (default: by the features and the steps)")
        .range(1e-9, 1e6);
  }

  train::DictionaryRecipe recipe_for(Context& context) const {
    train::DictionaryRecipe recipe = train::dictionary_recipe_named(source);
    const Inputs& given = context.inputs;
    refuse_if(given.dictionary.is_given(), "train-dictionary makes a dictionary, and takes none");
    if (!corpus.empty()) recipe.corpus.paths = corpus;
    if (!given.open.config.empty()) recipe.model.config = given.open.config;
    if (!given.open.tokenizer.empty()) recipe.model.tokenizer = given.open.tokenizer;
    recipe.corpus.column = column.value_or(recipe.corpus.column);
    recipe.site = site.value_or(recipe.site);
    recipe.features = features.value_or(recipe.features);
    recipe.k = k.value_or(recipe.k);
    recipe.steps = steps.value_or(recipe.steps);
    recipe.batch_tokens = batch_tokens.value_or(recipe.batch_tokens);
    recipe.window = window.value_or(recipe.window);
    recipe.learning_rate = learning_rate.value_or(recipe.learning_rate);
    recipe.seed = given.seed.value_or(recipe.seed);
    recipe.start_token = recipe.start_token && context.start_token();
    refuse_if(recipe.corpus.paths.empty(), "train-dictionary needs --corpus");
    context.inputs.open = recipe.model;
    if (transcoder) recipe.transcode_mlp(context.architecture());
    recipe.complete(context.architecture());
    return recipe;
  }

  void run(Context& context) const try {
    const train::DictionaryRecipe recipe = recipe_for(context);
    train::DictionaryFolder::check(context.output, recipe);
    context.workload = [&](const Checkpoint& checkpoint) {
      return workload_of(recipe, checkpoint.architecture(), checkpoint.resident_bytes);
    };
    const Model& model = *context.model();
    const train::DictionaryTraining result = train_dictionary(
        model, recipe, context.output, until_interrupted(context.task), {context.note});
    const train::DictionaryLogEntry& last = result.run.log.back();
    context.note(fmt::format(
        "{} On the last batch it explains {:.1f}% of the variance, and {:.1f}% of its features are "
        "dead.",
        result.resumed_step == recipe.steps ? "The run had finished already."
                                            : "Trained to step " + grouped(last.step) + ".",
        100 * last.variance_explained, 100 * last.dead_share));
    if (last.variance_explained < 0)
      context.note(
          "Warning: That is worse than predicting the mean. Train for more steps, or lower the "
          "learning rate.");
    Provenance origin = model.provenance(recipe.start_token);
    origin.seed = recipe.seed;
    context.print(origin, {{"steps", last.step},
                           {"tokens", last.step * recipe.batch_tokens},
                           {"features", recipe.features},
                           {"variance_explained", last.variance_explained},
                           {"l0", last.l0},
                           {"dead_share", last.dead_share},
                           {"resumed_step", result.resumed_step},
                           {"tokens_per_second", result.tokens_per_second}});
  } catch (const Cancelled&) {
    throw Error("Training was stopped, and what it had done is saved",
                "The same command resumes it");
  }
};

}  // namespace

Command train_dictionary_command() { return workflow<TrainDictionary>(); }

}  // namespace residua::app
