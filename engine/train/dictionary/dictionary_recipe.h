#pragma once

#include "engine/checkpoint/dictionary/tap.h"
#include "engine/checkpoint/open_request.h"
#include "engine/core/files.h"
#include "engine/core/json.h"
#include "engine/corpus/corpus.h"

namespace residua::train {

/// All that decides the training of a TopK autoencoder or transcoder. A zero stands for a default
/// that depends on the rest, which `complete` fills in.
struct DictionaryRecipe {
  static constexpr Index kMostSteps = 10'000'000;

  std::string description;
  std::uint64_t seed = 0;
  bool half_precision = false;  ///< Of the saved weights. Training is in float32.

  OpenRequest model;
  std::string site;         ///< What it reads. By default the stream after the middle layer.
  std::string output_site;  ///< What a transcoder predicts. Empty for an autoencoder.
  Index features = 0;       ///< By default 8 times the site's width.
  Index k = 32;

  CorpusRequest corpus{.max_tokens = 2'000'000'000};
  Index window = 0;  ///< By default 128 positions, or the model's context if that is shorter.
  bool start_token = true;

  Index steps = 2000;
  Index batch_tokens = 4096;
  Index shuffled_steps = 16;  ///< The tokens of this many steps are shuffled together.
  double learning_rate = 0;
  Index dead_after = 0;  ///< Tokens of silence. By default a tenth of the run, and at most 10M.

  /// Makes it a transcoder of the MLP in its site's layer.
  void transcode_mlp(const Architecture& architecture);
  /// Fills in the defaults. Throws for what does not fit the model.
  void complete(const Architecture& architecture);
  Tap input(const Architecture& architecture) const;
  Tap output(const Architecture& architecture) const;
  /// Steps count from 1. It rises for a twentieth of the run, and falls to zero in the last fifth.
  double rate_at(Index step) const;
};

/// TOML. Its paths are relative to its folder, and a setting that is not known is an error.
DictionaryRecipe read_dictionary_recipe(const fs::path& path);
/// With the keys of the TOML.
Json to_json(const DictionaryRecipe& recipe);
DictionaryRecipe dictionary_recipe_from(const Json& json, const fs::path& source);

}  // namespace residua::train
