#include "engine/checkpoint/model_config.h"

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/rotary.h"
#include "engine/checkpoint/wrappers.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

using families::all_families;
using families::Family;

constexpr const char* kSupported =
    "Residua opens GPT-2, GPT-Neo, GPT-NeoX, nanoGPT, Llama, Mistral, Qwen2, Qwen3, Gemma 2, Gemma "
    "3, SmolLM3, Phi-3, OLMo 2, OLMo 3 and TransformerLens models";

const Family* family_of_type(const std::string& type) {
  for (const Family& family : all_families()) {
    if (std::ranges::count(family.model_types, type) > 0) return &family;
  }
  return nullptr;
}

const Family* family_of_tensors(const TensorMap& tensors) {
  for (const Family& family : all_families()) {
    if (tensors.contains(family.marker) || tensors.contains(family.prefix + family.marker))
      return &family;
  }
  return nullptr;
}

const Family& choose_family(const Json& config, const std::string& source,
                            const TensorMap& tensors) {
  const Json type = config.value("model_type", Json());
  const Family* family =
      type.is_string() ? family_of_type(type.get<std::string>()) : family_of_tensors(tensors);
  if (family != nullptr) return *family;
  if (tensors.empty())
    throw Error(source, "the weights file holds no tensors", "Save the model again");
  const StoredTensor& first = tensors.begin()->second;
  const bool encoder = std::ranges::any_of(
      tensors, [](const auto& entry) { return entry.first.find("encoder.") != std::string::npos; });
  throw Error(first.source,
              encoder
                  ? "these are the weights of an encoder model, not of a causal language model"
                  : fmt::format("its tensors, such as '{}', belong to no family that Residua knows",
                                excerpt(first.name)),
              kSupported);
}

std::set<std::string> words_of(const std::string& key) {
  std::istringstream stream(replace_all(replace_all(ascii_lower(key), "_", " "), ".", " "));
  return {std::istream_iterator<std::string>(stream), {}};
}

bool has_any(const std::set<std::string>& words, std::initializer_list<const char*> wanted) {
  return std::ranges::any_of(wanted, [&](const char* word) { return words.contains(word); });
}

// Training, sampling and bookkeeping, which configs are full of.
bool is_harmless(const std::string& key) {
  return key.starts_with('_') || key.ends_with("_token_id") ||
         has_any(words_of(key),
                 {"dropout",      "pdrop",     "init",    "initializer",   "summary",
                  "version",      "dtype",     "cache",   "architectures", "id2label",
                  "label2id",     "labels",    "task",    "checkpointing", "implementation",
                  "transformers", "tokenizer", "lr",      "grad",          "batch",
                  "decay",        "warmup",    "decoder", "sample",        "temperature",
                  "top",          "penalty",   "beams",   "length",        "return",
                  "auto",         "unsloth",   "problem", "chunk",         "flash"});
}

bool describes_computation(const std::string& key) {
  return has_any(words_of(key),
                 {"attn",       "attention",  "rope",      "mrope",      "rotary",
                  "alibi",      "position",   "positions", "positional", "pos",
                  "norm",       "ln",         "layernorm", "rmsnorm",    "eps",
                  "epsilon",    "scale",      "scaling",   "scaled",     "scalar",
                  "multiplier", "mup",        "window",    "sliding",    "expert",
                  "experts",    "moe",        "head",      "heads",      "layer",
                  "layers",     "bias",       "embed",     "embedding",  "embeddings",
                  "act",        "activation", "mlp",       "ffn",        "residual",
                  "parallel",   "clip",       "cap",       "softcap",    "softcapping",
                  "softmax",    "logit",      "logits",    "qk",         "qkv",
                  "kv",         "sink",       "sinks",     "causal",     "bidirectional",
                  "factored",   "gate",       "gated"});
}

// An unknown setting is refused if its name speaks of the computation, or if the model brings its
// own code, which could read anything. Others are only reported.
std::vector<std::string> vet_unread(JsonReader& config) {
  if (!config.flag("is_causal", true)) throw config.unsupported("is_causal", "causal models only");
  if (config.flag("use_bidirectional_attention", false))
    throw config.unsupported("use_bidirectional_attention", "causal models only");
  config.ignore(
      {"output_attentions", "output_hidden_states", "tie_encoder_decoder", "pruned_heads"});
  std::vector<std::string> ignored;
  for (const std::string& key : config.unread()) {
    if (is_harmless(key) || config.json()[key] == false) continue;
    if (describes_computation(key) || config.mentions("auto_map")) {
      throw config.unsupported(key,
                               "only the settings that it knows. If this one does not change "
                               "the model, remove it or set it to null");
    }
    ignored.push_back(excerpt(key));
  }
  return ignored;
}

void resolve_aliases(const Family& family, Json& config, const std::string& source) {
  for (const auto& [alias, key] : family.aliases) {
    const Json value = config.value(alias, Json());
    config.erase(alias);
    if (value.is_null()) continue;
    if (const Json own = config.value(key, Json()); !own.is_null() && own != value) {
      throw Error(source,
                  fmt::format("'{}' is {} and '{}' is {}, but they are one setting", alias,
                              excerpt(to_text(value)), key, excerpt(to_text(own))),
                  "Remove the one that is wrong");
    }
    config[key] = value;
  }
}

std::string assumed_of(const Family& family, const Json& given, const Architecture& a) {
  std::vector<std::string> clauses{"this is a " + a.family + " model"};
  for (const auto& [key, meaning] : family.assumptions) {
    if (!given.contains(key)) clauses.push_back(fmt::format("{} ({})", meaning, key));
  }
  return "No config came with the weights, so these are assumed: " + join(clauses, "; ") +
         ". If one is wrong, give its setting with --config.";
}

std::string list_settings(const Json& config, const Json& except) {
  std::vector<std::string> parts;
  for (auto item = config.begin(); item != config.end(); ++item) {
    if (!except.contains(item.key())) parts.push_back(item.key() + " " + to_text(*item));
  }
  return parts.empty() ? "nothing more" : join(parts, ", ");
}

}  // namespace

void check_model_kind(const Json& config, const std::string& source) {
  const JsonReader settings = JsonReader::of_model(config, source);
  if (settings.find("quantization_config") != nullptr || settings.find("quantization") != nullptr) {
    throw Error(source, "this is a quantised model", "Open its F32, F16 or BF16 original");
  }
  const std::string type = settings.text("model_type", "");
  if (type.empty() || is_multimodal(config) || family_of_type(type) != nullptr) return;
  const bool encoder =
      type.find("bert") != type.npos || type == "electra" || type == "mpnet" || type == "vit";
  const char* kind = settings.flag("is_encoder_decoder", false)
                         ? "an encoder-decoder model, not a causal language model"
                     : encoder ? "an encoder model, not a causal language model"
                               : "a model type that Residua does not support";
  throw Error(source, fmt::format("'{}' is {}", excerpt(type), kind), kSupported);
}

ModelConfig read_model_config(Json config, const std::string& source, const TensorMap& tensors,
                              bool whole) {
  if (config.is_null()) config = Json::object();
  check_model_kind(config, source);
  const Family& family = choose_family(config, source, tensors);

  resolve_aliases(family, config, source);
  const Json given = config;
  std::vector<Question> open = family.infer(without_prefix(tensors, family.prefix), config);
  std::erase_if(open, [&](const Question& question) {
    return config.contains(question.key) || (whole && !question.usual.empty());
  });
  if (!open.empty()) throw MissingSettings(source, list_settings(config, given), std::move(open));

  JsonReader settings = JsonReader::of_model(config, source);
  settings.ignore({"model_type"});
  settings.require_off({"add_cross_attention", "is_encoder_decoder"});
  ModelConfig result{.blueprint = family.read(settings), .tensor_prefix = family.prefix};
  if (settings.find("bos_token_id") != nullptr)
    result.start_token = settings.integer("bos_token_id");
  settings.ignore({"default_prepend_bos"});
  if (!whole)
    result.blueprint.notes.push_back(assumed_of(family, given, result.blueprint.architecture));
  if (std::string note = families::note_on_rotary_conflict(config); !note.empty())
    result.blueprint.notes.push_back(std::move(note));
  result.ignored_settings = vet_unread(settings);
  return result;
}

}  // namespace residua
