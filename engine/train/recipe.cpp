#include "engine/train/recipe.h"

#include <bit>
#include <numbers>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/json_reader.h"
#include "engine/core/strings.h"
#include "engine/train/recipe_table.h"

namespace residua::train {
namespace {

constexpr Index kRecipeFormat = 1;
const std::vector<std::string>& activation_names() {
  static const std::vector<std::string> names{"gelu", "solu_ln", "solu", "gelu_ln"};
  return names;
}

ModelRecipe read_model(Table table) {
  ModelRecipe m;
  table.read("n_layers", m.n_layers, 0, 256);
  table.read("d_model", m.d_model, 2, 16'384);
  table.read("n_heads", m.n_heads, 1, 256);
  m.d_head = std::max<Index>(m.d_model / m.n_heads, 1);
  table.read("d_head", m.d_head, 1, 1024);
  // Naming an activation asks for an MLP.
  m.d_mlp = table.settings().mentions("activation") ? 4 * m.d_model : 0;
  table.read("d_mlp", m.d_mlp, 0, 131'072);
  table.read("n_ctx", m.n_ctx, 2, 16'384);
  table.read("positions", m.positions, {"learned", "shortformer", "rotary"});
  m.sinusoids = table.settings().flag("sinusoids", false);
  table.read("activation", m.activation, activation_names());
  table.read("solu_blocks", m.solu_blocks, 1, 131'072);
  if (m.positions == "rotary" && m.d_head % 2 != 0)
    throw table.settings().invalid("d_head", "even, with rotary positions");
  if (m.positions == "rotary" && m.sinusoids)
    throw table.settings().invalid("sinusoids", "false, with rotary positions");
  if (m.solu_blocks > 1 && (m.d_mlp % m.solu_blocks != 0 || !m.activation.starts_with("solu")))
    throw table.settings().invalid("solu_blocks", "a divisor of d_mlp, with a SoLU activation");
  table.finish();
  return m;
}

DataRecipe read_data(Table table, const fs::path& source) {
  DataRecipe d;
  JsonReader& settings = table.settings();
  const auto beside = [&](const std::string& path) { return path_beside(source, path); };
  table.read(d.corpus);
  d.tokenizer = settings.text("tokenizer", "");
  if (!d.tokenizer.empty() && (is_file(beside(d.tokenizer)) || is_folder(beside(d.tokenizer))))
    d.tokenizer = beside(d.tokenizer);
  table.read("vocabulary", d.vocabulary, 257, 262'144);
  table.read("held_out_rows", d.held_out_rows, 1, 100'000);
  table.read("repeated_rows", d.repeated_rows, 0, 1);
  table.finish();
  return d;
}

Schedule read_schedule(Table table) {
  Schedule s;
  table.read("steps", s.steps, 1, 100'000'000);
  table.read("rows", s.rows, 1, 65'536);
  table.read("learning_rate", s.learning_rate, 0, 1e6);
  s.warmup_steps = std::min(s.warmup_steps, s.steps / 10);
  table.read("warmup_steps", s.warmup_steps, 0, 100'000'000);
  table.read("final_rate", s.final_rate, 0, 1);
  table.read("decay_steps", s.decay_steps, 0, s.steps);
  table.read("weight_decay", s.weight_decay, 0, 10);
  table.read("beta1", s.beta1, 0, 0.99999);
  table.read("beta2", s.beta2, 0, 0.99999);
  table.read("clip", s.clip, 0, 1e6);
  table.read("growth_steps", s.growth_steps, 0, 100'000'000);
  s.log_every = std::max<Index>(s.steps / 40, 1);
  table.read("log_every", s.log_every, 1, 100'000'000);
  s.checkpoint_every = std::max<Index>(s.steps / 10, 1);
  table.read("checkpoint_every", s.checkpoint_every, 1, 100'000'000);
  table.finish();
  return s;
}

ComparisonRecipe read_comparison(Table table, const ModelRecipe& model) {
  ComparisonRecipe c;
  JsonReader& settings = table.settings();
  c.activations = settings.texts("activations");
  const auto is_known_once = [&](const std::string& name) {
    return std::ranges::count(activation_names(), name) == 1 &&
           std::ranges::count(c.activations, name) == 1;
  };
  if (c.activations.size() < 2 || !std::ranges::all_of(c.activations, is_known_once))
    throw settings.invalid("activations", "two or more of " + join(activation_names(), ", "));
  // Heads keep their size, so their number grows with the width.
  const Json& widths = settings.at("widths");
  for (const Json& width : widths.is_array() ? widths : Json::array()) {
    const Index each = width.is_number_integer() ? width.get<Index>() : 0;
    if (each <= (c.widths.empty() ? 1 : c.widths.back()) || each > 16'384 ||
        each * model.n_heads % model.d_model != 0 ||
        each * model.d_mlp % (model.d_model * model.solu_blocks) != 0)
      throw settings.invalid("widths", "rising, and each give a whole number of heads and neurons");
    c.widths.push_back(each);
  }
  if (c.widths.size() < 2) throw settings.invalid("widths", "a list of two or more");
  if (model.d_mlp == 0 || model.n_layers == 0)
    throw Error(settings.source(), "a comparison needs a model with MLPs", "Set model.d_mlp");
  table.read("seeds", c.seeds, 1, 100);
  table.finish();
  return c;
}

}  // namespace

double Schedule::rate_at(Index step) const {
  step = std::min(step, end_of_decay());
  if (step <= warmup_steps)
    return learning_rate * static_cast<double>(step) / static_cast<double>(warmup_steps);
  const double done =
      static_cast<double>(step - warmup_steps) / static_cast<double>(end_of_decay() - warmup_steps);
  return learning_rate * std::lerp(final_rate, 1.0, (1 + std::cos(std::numbers::pi * done)) / 2);
}

Index Schedule::pieces_at(Index step, Index n_ctx) const {
  Index halvings = 0;
  for (Index length = n_ctx; length % 2 == 0 && length / 2 >= 16; length /= 2) ++halvings;
  return step > growth_steps ? 1 : Index{1} << (halvings - (step - 1) * halvings / growth_steps);
}

std::vector<Index> Schedule::doubling_steps(Index n_ctx) const {
  const Index halvings = std::countr_zero(static_cast<std::uint64_t>(pieces_at(1, n_ctx)));
  std::vector<Index> all(halvings);
  for (Index i = 0; i < halvings; ++i) all[i] = ceil_div((i + 1) * growth_steps, halvings);
  return all;
}

void Schedule::set_steps(Index count) {
  growth_steps = growth_steps * count / steps;
  warmup_steps = warmup_steps * count / steps;
  decay_steps = decay_steps * count / steps;
  for (Index* every : {&log_every, &checkpoint_every})
    *every = std::max<Index>(*every * count / steps, 1);
  steps = count;
}

void Recipe::set_corpus(const std::vector<std::string>& paths) {
  data.corpus.paths = paths;
  for (std::string& path : data.corpus.paths) path = fs::absolute(path).lexically_normal();
}

Recipe recipe_from(const Json& json, const fs::path& source) {
  JsonReader top(json, source);
  if (const Index format = top.integer("format", kRecipeFormat); format != kRecipeFormat) {
    throw Error(source,
                fmt::format("it is a recipe of format {}, and this Residua reads format {}", format,
                            kRecipeFormat),
                "Use a newer Residua");
  }
  Recipe recipe;
  recipe.description = top.text("description", "");
  if (top.integer("seed", 0) < 0) throw top.invalid("seed", "zero or more");
  recipe.seed = top.integer("seed", 0);
  recipe.half_precision = top.flag("half_precision", false);
  if (json.contains("dictionary"))
    throw Error(source, "it is a dictionary's recipe", "Give it to the command train-dictionary");
  top.ignore({"model", "data", "training", "comparison"});
  refuse_unread(top);
  if (!json.contains("model"))
    throw Error(source, "it has no [model] table, so it is not a recipe", "");
  recipe.model = read_model({json, "model", source});
  recipe.data = read_data({json, "data", source}, source);
  recipe.training = read_schedule({json, "training", source});
  if (json.contains("comparison"))
    recipe.comparison = read_comparison({json, "comparison", source}, recipe.model);
  return recipe;
}

Recipe read_recipe(const fs::path& path) { return recipe_from(read_toml(path), path); }

// The names of these fields are their keys. They are only written this way: reading checks them.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelRecipe, n_layers, d_model, n_heads, d_head, d_mlp, n_ctx,
                                   positions, sinusoids, activation, solu_blocks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schedule, steps, rows, learning_rate, warmup_steps, final_rate,
                                   weight_decay, beta1, beta2, clip, growth_steps, log_every,
                                   checkpoint_every)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ComparisonRecipe, activations, widths, seeds)

Json to_json(const Recipe& recipe) {
  const DataRecipe& d = recipe.data;
  Json json{{"format", kRecipeFormat},
            {"description", recipe.description},
            {"seed", recipe.seed},
            {"half_precision", recipe.half_precision}};
  json["model"] = recipe.model;
  json["data"] = {{"corpus", d.corpus.paths},          {"column", d.corpus.column},
                  {"max_tokens", d.corpus.max_tokens}, {"tokenizer", d.tokenizer},
                  {"vocabulary", d.vocabulary},        {"held_out_rows", d.held_out_rows},
                  {"repeated_rows", d.repeated_rows}};
  json["training"] = recipe.training;
  // Without it, the first release can still read the recipe.
  if (recipe.training.decay_steps > 0)
    json["training"]["decay_steps"] = recipe.training.decay_steps;
  if (recipe.comparison) json["comparison"] = *recipe.comparison;
  return json;
}

}  // namespace residua::train
