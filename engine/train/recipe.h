#pragma once

#include "engine/core/files.h"
#include "engine/core/json.h"
#include "engine/corpus/corpus.h"

namespace residua::train {

struct ModelRecipe {
  Index n_layers = 2;
  Index d_model = 128;
  Index n_heads = 4;
  Index d_head = 32;
  Index d_mlp = 0;  ///< Zero for attention only.
  Index n_ctx = 128;
  std::string positions = "learned";  ///< Or "shortformer", or "rotary".
  bool sinusoids = false;             ///< The position embeddings are fixed, and not trained.
  std::string activation = "gelu";    ///< Or "solu_ln", "solu", or "gelu_ln".
  Index solu_blocks = 1;
};

struct DataRecipe {
  CorpusRequest corpus{.max_tokens = 1'000'000'000};
  std::string tokenizer;    ///< A file, a folder or a model. If empty, one is trained.
  Index vocabulary = 2048;  ///< Of one that is trained.
  Index held_out_rows = 128;
  double repeated_rows = 0;  ///< The share of rows that are one short span, repeated.
};

struct Schedule {
  Index steps = 1000;
  Index rows = 16;  ///< For each step.
  double learning_rate = 2e-3;
  Index warmup_steps = 100;
  double final_rate = 0.1;  ///< As a share of the highest, after a cosine decay.
  Index decay_steps = 0;    ///< The step at which that decay ends; zero for the last.
  double weight_decay = 0.05;
  double beta1 = 0.9;
  double beta2 = 0.99;
  double clip = 1;         ///< The gradient's greatest length; zero for any.
  Index growth_steps = 0;  ///< Over which rows grow from 16 tokens to the whole context.
  Index log_every = 50;
  Index checkpoint_every = 250;

  Index end_of_decay() const { return decay_steps > 0 ? decay_steps : steps; }
  /// Steps count from 1. After the decay, the rate stays as it is.
  double rate_at(Index step) const;
  /// How many pieces each row is cut into: a power of two that divides `n_ctx`.
  Index pieces_at(Index step, Index n_ctx) const;
  /// The steps after which rows double in length.
  std::vector<Index> doubling_steps(Index n_ctx) const;
  /// The warm-up and the intervals keep their shares of the run.
  void set_steps(Index count);
};

/// Arms by sizes by seeds. The first arm is the baseline.
struct ComparisonRecipe {
  std::vector<std::string> activations;
  std::vector<Index> widths;
  Index seeds = 3;
};

struct Recipe {
  std::string description;
  std::uint64_t seed = 0;
  bool half_precision = false;  ///< Of the saved models. Training is in float32.
  ModelRecipe model;
  DataRecipe data;
  Schedule training;
  std::optional<ComparisonRecipe> comparison;

  void set_corpus(const std::vector<std::string>& paths);
};

/// TOML. Its paths are relative to its folder, and a setting that is not known is an error.
Recipe read_recipe(const fs::path& path);
/// With the keys of the TOML.
Json to_json(const Recipe& recipe);
Recipe recipe_from(const Json& json, const fs::path& source);

}  // namespace residua::train
