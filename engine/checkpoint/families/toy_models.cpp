// The toy models that TransformerLens knows by name, as their training scripts saved them.

#include <set>

#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"
#include "engine/core/strings.h"

namespace residua::families {
namespace {

// Models up to these depths were saved with their matrices, or only W_pos, transposed.
constexpr Index kTransposedWeights = 6;
constexpr Index kTransposedPositions = 8;

// Empty if neither the config nor the shapes tell, since W_pos can be square.
std::optional<bool> is_old(const TensorMap& tensors, const Json& config) {
  if (config.value("architecture", Json()) == "neel-solu-old") return true;
  if (tensors.contains("norm.w") || tensors.contains("blocks.0.norm1.w")) return true;
  // The old toy models' configs predate this key, which every HookedTransformerConfig has.
  if (config.contains("positional_embedding_type")) return false;
  if (config.value("act_fn", Json()) != "solu_ln") return false;
  const Json d_model = config.value("d_model", Json());
  const Json d_vocab = config.value("d_vocab", Json());
  if (count_layers(tensors, "blocks") <= kTransposedWeights && d_model != d_vocab) {
    return Json(tensors.at("embed.W_E").shape) == Json::array({d_model, d_vocab});
  }
  return std::nullopt;
}

// Of these files, TransformerLens reads these keys and no others.
bool describes_toy_model(const std::string& key) {
  static const std::set<std::string> keys{
      "d_model",   "n_layers",        "d_mlp",          "d_head",        "n_heads",
      "n_ctx",     "d_vocab",         "tokenizer_name", "act_fn",        "attn_only",
      "final_rms", "shortformer_pos", "architecture",   "normalization", "normalization_type"};
  return keys.contains(key);
}

bool describes_toy_training(const std::string& key) {
  static const std::set<std::string> keys{"batches_per_step",
                                          "betas",
                                          "control",
                                          "dataset_name",
                                          "debug",
                                          "debug_overfit",
                                          "log_interval",
                                          "max_steps",
                                          "max_tokens",
                                          "momentum",
                                          "right_multiply_matrices",
                                          "save_checkpoints",
                                          "save_checkpoints_to_bfloat16",
                                          "shuffled_data",
                                          "tokens_per_step",
                                          "train_loss_ewma_beta",
                                          "truncate_tokens",
                                          "use_acc",
                                          "use_bfloat16",
                                          "use_bfloat16_matmul",
                                          "use_checkpoint_schedule",
                                          "use_float16"};
  return keys.contains(key);
}

}  // namespace

void modernize_toy_config(Json& config, const std::string& source, const TensorMap& tensors,
                          const std::string& origin) {
  if (!tensors.contains("embed.W_E")) return;
  const bool is_published =
      origin.starts_with("NeelNanda/") || origin.starts_with("models--NeelNanda--");
  const JsonReader settings = JsonReader::of_model(config, source);
  // The script multiplies the neurons by the first, and divides their inputs by the second.
  for (const char* key : {"neuron_scale", "neuron_temp"}) {
    if (settings.number(key, 1) != 1) throw settings.unsupported(key, "only 1");
  }
  if (!is_published && !settings.flag("use_pos_resid", true))
    throw settings.unsupported("use_pos_resid", "only true");
  if (config.value("act_fn", Json()) == "SoLU") {
    const bool has_norm =
        tensors.contains("blocks.0.mlp.ln.w") || tensors.contains("blocks.0.mlp.norm.w");
    config["act_fn"] = has_norm ? "solu_ln" : "solu";
  }
  for (const std::string& key : settings.keys()) {
    if (key == "neuron_scale" || key == "neuron_temp" || key == "use_pos_resid" ||
        (is_published ? !describes_toy_model(key) : describes_toy_training(key)))
      config.erase(key);
  }
}

std::string modernize_old_solu(TensorMap& tensors, const Json& config, const std::string& origin) {
  if (!tensors.contains("embed.W_E")) return {};
  const Index layers = count_layers(tensors, "blocks");
  const std::optional<bool> known = is_old(tensors, config);
  const bool old = known.value_or(origin.find("_old") != origin.npos);
  std::string note;
  if (!known && layers <= kTransposedPositions) {
    note = fmt::format(
        "The old SoLU toy models have some weights transposed. Going by the name {}, this is {}one "
        "of them. If that is wrong, give --config '{}'.",
        quoted_list({origin}), old ? "" : "not ",
        old ? R"({"positional_embedding_type": "standard"})"
            : R"({"architecture": "neel-solu-old"})");
  }
  if (!old) return note;
  TensorMap modern;
  for (const auto& [old_name, tensor] : tensors) {
    std::string name = replace_all(old_name, "norm", "ln");
    if (name.starts_with("ln.")) name.replace(0, 2, "ln_final");
    const Index deepest = name == "pos_embed.W_pos" ? kTransposedPositions : kTransposedWeights;
    const bool transposed = name.find("W_") != name.npos && layers <= deepest;
    modern[name] = transposed ? tensor.transposed() : tensor;
  }
  tensors = std::move(modern);
  return note;
}

}  // namespace residua::families
