#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/checkpoint/importer.h"
#include "engine/checkpoint/missing_settings.h"
#include "engine/core/json_reader.h"

namespace residua::families {

/// What a family makes of a config.
struct Blueprint {
  Architecture architecture;
  std::function<Weights(Importer&)> import;
  /// The layers' matrices are stored as [in, out], as GPT-2's are, and not as [out, in].
  bool has_conv1d = false;
  std::vector<std::string> notes;
};

/// A setting that is seldom changed, and so is not asked about.
struct Assumption {
  std::string key;
  std::string meaning;  ///< Of leaving it out, as a clause.
};

/// One way of naming a model's settings and tensors. Each lives in its own file.
struct Family {
  std::vector<std::string> model_types;
  std::string prefix;  ///< On tensor names, where a file has it.
  std::string marker;  ///< A tensor that only this family has.
  /// Adds to `config` the settings that the tensors' shapes settle, and returns the questions that
  /// they leave open. Tensors are named without the prefix.
  std::vector<Question> (*infer)(const TensorMap& tensors, Json& config);
  Blueprint (*read)(JsonReader& config);
  /// The user is told of these if the model has no config.
  std::vector<Assumption> assumptions;
  /// transformers' common name for a setting, and the family's own.
  std::vector<std::pair<std::string, std::string>> aliases;
};

const std::vector<Family>& all_families();

/// With nanoGPT, which uses its names.
Family gpt2();
Family gpt_neo();
Family gpt_neox();
/// With the many that use its names: see llama_variants.cpp.
Family llama();
Family transformer_lens();
/// TransformerLens 4.
Family transformer_bridge();

/// What both versions of TransformerLens mean by the keys of their configs.
Architecture read_lens_architecture(JsonReader& config);
/// Those that shapes do not show, for a model with or without position embeddings.
std::vector<Question> lens_questions(const Json& config, bool has_position_embeddings);
std::vector<Assumption> lens_assumptions();

/// Leaves in a toy model's config only what describes the model, and not its training. `origin` is
/// the name of the model's repository or folder.
void modernize_toy_config(Json& config, const std::string& source, const TensorMap& tensors,
                          const std::string& origin);
/// Renames and transposes the tensors of the oldest SoLU toy models, if that is what they are.
/// Returns a note if only `origin` could tell whether this is such a model.
std::string modernize_old_solu(TensorMap& tensors, const Json& config, const std::string& origin);

// What the families share.

constexpr Index kMaxLayers = 1024;
constexpr Index kMaxHeads = 1024;
constexpr Index kMaxSize = 10'000'000;

/// Gives the tensors of a TransformerLens 4 bridge the names of the model that it wraps, if the
/// config is that model's own.
void restore_wrapped_names(TensorMap& tensors, const Json& config, const std::string& source);

/// A size from 1 to `limit`.
Index read_size(JsonReader& config, const std::string& key, std::optional<Index> fallback = {},
                Index limit = kMaxSize);
Index read_layer_count(JsonReader& config, const std::string& key);
/// d_model / n_heads, which must be whole.
Index even_head_size(JsonReader& config, const std::string& heads_key, const Architecture& a);
Index read_kv_heads(JsonReader& config, const std::string& key, const Architecture& a);
Activation read_activation(JsonReader& config, const std::string& key, const std::string& fallback);
float read_epsilon(JsonReader& config, const std::string& key, double fallback);
/// Every layer with the same scale, by default 1 / sqrt(d_head), divided by layer + 1 if asked.
void set_attention_scale(Architecture& a, std::optional<double> scale = {}, bool by_layer = false);
/// Gives `window` to the layers that the list under `key` calls `local`; the rest must be `global`.
void set_windows(JsonReader& config, const std::string& key, const char* global, const char* local,
                 Index window, Architecture& a);

/// Sets `key`, unless the config has it, to one axis of a tensor, if the tensor is there.
void infer_size(Json& config, const char* key, const TensorMap& tensors, const std::string& name,
                std::size_t axis);
/// Sets `key`, unless the config has it.
void infer(Json& config, const char* key, const Json& value);
/// The number of layers: one more than the largest N in names that begin "PREFIX.N.".
Index count_layers(const TensorMap& tensors, const std::string& prefix);

Question activation_question(const std::string& key, const std::string& usual);
Question epsilon_question(const std::string& key, const std::string& usual);
Question heads_question(const std::string& key);
Question context_question(const std::string& key);

}  // namespace residua::families
