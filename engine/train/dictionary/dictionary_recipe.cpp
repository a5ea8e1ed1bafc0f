#include "engine/train/dictionary/dictionary_recipe.h"

#include <cmath>

#include <fmt/format.h>

#include "engine/checkpoint/dictionary/coder_file.h"
#include "engine/core/strings.h"
#include "engine/train/recipe_table.h"

namespace residua::train {
namespace {

constexpr Index kDictionaryRecipeFormat = 1;

std::string usual_site(const Architecture& a) {
  if (a.n_layers == 0) return Site{SiteKind::Embed}.name();
  return Site{SiteKind::ResidPost, (a.n_layers - 1) / 2}.name();
}

}  // namespace

Tap DictionaryRecipe::input(const Architecture& a) const {
  return tap_named(site.empty() ? usual_site(a) : site, a, model.model);
}

Tap DictionaryRecipe::output(const Architecture& a) const {
  return output_site.empty() ? input(a) : tap_named(output_site, a, model.model);
}

void DictionaryRecipe::transcode_mlp(const Architecture& a) {
  if (a.mlp == MlpKind::None)
    throw Error("This model has no MLPs for a transcoder to predict", "Train an autoencoder");
  const Index layer = input(a).layer(a);
  output_site = Site{SiteKind::MlpOut, layer}.name();
  const SiteKind stream = a.parallel ? SiteKind::ResidPre : SiteKind::ResidMid;
  site = Site{a.norm == NormKind::None ? stream : SiteKind::Ln2Normalized, layer}.name();
}

void DictionaryRecipe::complete(const Architecture& a) {
  const Tap to = output(a);
  const Tap from = input(a);
  if (!output_site.empty() && (from.site.layer != to.site.layer || from.site >= to.site)) {
    throw Error(fmt::format("A transcoder cannot go from {} to {}", from.name(), to.name()),
                "Choose a later site of the same layer for its output");
  }
  site = from.name();
  if (!output_site.empty()) output_site = to.name();
  if (features == 0) features = 8 * from.width(a);
  if (k > features) {
    throw Error(fmt::format("k is {}, and there are only {}", k, counted(features, "feature")),
                "Lower k, or ask for more features");
  }
  if (k * batch_tokens > INT32_MAX) {
    throw Error("A step would have more than the limit of 2 billion activations",
                "Lower k, or the tokens of a batch");
  }
  if (window == 0) window = std::min<Index>(128, a.n_ctx);
  if (window < 2 || window > a.n_ctx) {
    throw Error(fmt::format("A window of {} does not fit this model", window),
                fmt::format("Use from 2 to {}, the start token included", a.n_ctx));
  }
  if (learning_rate == 0) {
    // The published rate suits runs of 100,000 steps or so. A shorter run needs a higher one.
    const double published = 2e-4 * std::sqrt(16384 / static_cast<double>(features));
    learning_rate = std::min(
        published * std::clamp(std::sqrt(1e5 / static_cast<double>(steps)), 1.0, 10.0), 1e-2);
  }
  if (dead_after == 0) dead_after = std::clamp<Index>(steps * batch_tokens / 10, 1, 10'000'000);
}

double DictionaryRecipe::rate_at(Index step) const {
  const auto share = [](Index part, Index whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<Index>(whole, 1));
  };
  return learning_rate * std::min({share(step, std::min<Index>(steps / 20, 1000)), 1.0,
                                   share(steps + 1 - step, steps / 5)});
}

DictionaryRecipe dictionary_recipe_from(const Json& json, const fs::path& source) {
  const JsonReader top(json, source);
  if (const Index format = top.integer("format", kDictionaryRecipeFormat);
      format != kDictionaryRecipeFormat) {
    throw Error(source,
                fmt::format("it is a recipe of format {}, and this Residua reads format {}", format,
                            kDictionaryRecipeFormat),
                "Use a newer Residua");
  }
  if (!json.contains("dictionary")) {
    throw Error(source, "it has no [dictionary] table, so it is not a dictionary's recipe",
                "A model's recipe goes with the command train");
  }
  DictionaryRecipe r;
  r.description = top.text("description", "");
  r.seed = top.optional_integer("seed", 0, INT64_MAX).value_or(0);
  r.half_precision = top.flag("half_precision", false);
  top.ignore({"dictionary", "data", "training"});
  refuse_unread(top);

  Table dictionary(json, "dictionary", source);
  const auto named = [&](const std::string& name) {
    const std::string path = path_beside(source, name);
    return !name.empty() && (is_file(path) || is_folder(path)) ? path : name;
  };
  r.model.model = named(dictionary.settings().text("model"));
  r.model.config = named(dictionary.settings().text("config", ""));
  r.model.tokenizer = named(dictionary.settings().text("tokenizer", ""));
  r.site = dictionary.settings().text("site", "");
  r.output_site = dictionary.settings().text("output_site", "");
  dictionary.read("features", r.features, 0, kMaxFeatures);
  dictionary.read("k", r.k, 1, kMaxFeatures);
  dictionary.finish();

  Table data(json, "data", source);
  data.read(r.corpus);
  data.read("window", r.window, 0, 1'000'000);
  r.start_token = data.settings().flag("start_token", true);
  data.finish();

  Table training(json, "training", source);
  training.read("steps", r.steps, 1, DictionaryRecipe::kMostSteps);
  training.read("batch_tokens", r.batch_tokens, 2, 1'000'000);
  training.read("shuffled_steps", r.shuffled_steps, 1, 1000);
  training.read("learning_rate", r.learning_rate, 0, 1e6);
  training.read("dead_after", r.dead_after, 0, Index{1} << 50);
  training.finish();
  return r;
}

DictionaryRecipe read_dictionary_recipe(const fs::path& path) {
  return dictionary_recipe_from(read_toml(path), path);
}

Json to_json(const DictionaryRecipe& r) {
  return {{"format", kDictionaryRecipeFormat},
          {"description", r.description},
          {"seed", r.seed},
          {"half_precision", r.half_precision},
          {"dictionary",
           {{"model", r.model.model},
            {"config", r.model.config},
            {"tokenizer", r.model.tokenizer},
            {"site", r.site},
            {"output_site", r.output_site},
            {"features", r.features},
            {"k", r.k}}},
          {"data",
           {{"corpus", r.corpus.paths},
            {"column", r.corpus.column},
            {"max_tokens", r.corpus.max_tokens},
            {"window", r.window},
            {"start_token", r.start_token}}},
          {"training",
           {{"steps", r.steps},
            {"batch_tokens", r.batch_tokens},
            {"shuffled_steps", r.shuffled_steps},
            {"learning_rate", r.learning_rate},
            {"dead_after", r.dead_after}}}};
}

}  // namespace residua::train
