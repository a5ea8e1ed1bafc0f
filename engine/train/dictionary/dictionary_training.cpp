#include "engine/train/dictionary/dictionary_training.h"

#include <chrono>

#include <fmt/format.h>

#include "engine/checkpoint/bundled.h"
#include "engine/core/strings.h"
#include "engine/model/workload.h"
#include "engine/train/dictionary/activation_stream.h"

namespace residua::train {
namespace {

TopKShape shape_of(const DictionaryRecipe& recipe, const Architecture& a) {
  return {recipe.input(a).width(a),
          recipe.output(a).width(a),
          recipe.features,
          recipe.k,
          !recipe.output_site.empty(),
          ceil_div(recipe.dead_after, recipe.batch_tokens)};
}

std::string stage_of(const DictionaryRun& run) {
  if (run.log.empty()) return "Training the dictionary";
  return fmt::format("Training the dictionary, variance explained {:.3f}, {:.0f}% dead",
                     run.log.back().variance_explained, 100 * run.log.back().dead_share);
}

// A run is resumed from wherever its record is opened.
void make_paths_absolute(DictionaryRecipe& recipe) {
  std::vector paths{&recipe.model.model, &recipe.model.config, &recipe.model.tokenizer};
  for (std::string& path : recipe.corpus.paths) paths.push_back(&path);
  for (std::string* path : paths) {
    if (is_file(*path) || is_folder(*path)) *path = fs::absolute(*path).lexically_normal();
  }
}

}  // namespace

DictionaryTraining train_dictionary(const Model& model, DictionaryRecipe recipe,
                                    const fs::path& folder, const Task& task,
                                    const DictionaryListeners& listeners) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kBetweenSaves = std::chrono::seconds(60);
  recipe.complete(model.architecture);
  make_paths_absolute(recipe);
  DictionaryFolder::check(folder, recipe);
  require_memory(*model.backend, workload_of(recipe, model.architecture, 0).working,
                 "Training " + counted(recipe.features, "feature"),
                 "Ask for fewer features, or fewer tokens in a batch");
  ActivationStream stream(model, recipe, task);
  std::ranges::for_each(stream.notes(), listeners.note);
  DictionaryRun run{recipe, model.weights_hash, stream.hash()};
  const DictionaryFolder files(folder, run);
  TopKTrainer trainer(*model.backend, shape_of(recipe, model.architecture));
  const Index resumed = files.resume(trainer, run);
  listeners.show(run);

  const Index log_every = std::clamp<Index>(recipe.steps / 100, 1, 1000);
  std::chrono::duration<double> working{};
  Clock::time_point saved_at = Clock::now();
  for (Index step = resumed + 1; step <= recipe.steps; ++step) {
    const Clock::time_point start = Clock::now();
    ActivationBatch batch;
    try {
      task.report({stage_of(run), step - 1, recipe.steps});
      batch = stream.batch(step, task);
    } catch (const Cancelled&) {
      if (step > resumed + 1) files.save(trainer, run, step - 1, model);
      throw;
    }
    if (step == 1) trainer.initialize(batch, recipe.seed);
    const TopKTrainer::Measures measures = trainer.step(batch, step, recipe.rate_at(step));
    working += Clock::now() - start;
    if (!std::isfinite(measures.variance_explained)) {
      throw Error(
          fmt::format("Training diverged at step {}: its loss is not finite", grouped(step)),
          "Lower the learning rate, and train into a new folder");
    }
    if (step == 1 || step % log_every == 0 || step == recipe.steps) {
      run.log.push_back({measures, step});
      listeners.show(run);
    }
    if (step < recipe.steps && Clock::now() - saved_at < kBetweenSaves) continue;
    files.save(trainer, run, step, model);
    saved_at = Clock::now();
  }
  return {run, resumed,
          static_cast<double>((recipe.steps - resumed) * recipe.batch_tokens) / working.count()};
}

Workload workload_of(const DictionaryRecipe& recipe, const Architecture& a, Index weight_bytes) {
  const TopKShape shape = shape_of(recipe, a);
  const Index both = shape.input_width + shape.output_width;
  // The weights, their gradient, two moments, and a copy to save.
  const Index parameters = 5 * both * shape.features;
  const Index held = std::min(recipe.shuffled_steps, recipe.steps) * recipe.batch_tokens *
                     (shape.transcodes ? both : shape.input_width);
  const Index step = recipe.batch_tokens * (6 * both + 8 * shape.k) +
                     std::min<Index>(recipe.batch_tokens * shape.features, 256 << 20);
  return {weight_bytes, pass_bytes(a, 8192) + 4 * (parameters + held + step), true};
}

DictionaryRecipe dictionary_recipe_named(const std::string& source) {
  if (is_dictionary_run(source)) return read_dictionary_run(source).recipe;
  if (ascii_lower(source).ends_with(".toml")) return read_dictionary_recipe(source);
  const fs::path bundled = bundled_folder("recipes") / "dictionaries" / (source + ".toml");
  if (source.find('/') == source.npos && !is_folder(source) && is_file(bundled))
    return read_dictionary_recipe(bundled);
  return {.model = {source}};
}

}  // namespace residua::train
