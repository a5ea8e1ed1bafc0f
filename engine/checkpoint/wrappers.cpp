#include "engine/checkpoint/wrappers.h"

#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr std::string_view kUnembedding = "lm_head.weight";

// What stands before `end` in a dotted name, if that is how the name ends.
std::optional<std::string> before_ending(const std::string& name, std::string_view end) {
  if (!name.ends_with(end)) return std::nullopt;
  std::string start = name.substr(0, name.size() - end.size());
  return start.empty() || start.ends_with('.') ? std::optional(std::move(start)) : std::nullopt;
}

// That of each model in the file, less its family's own prefix.
std::set<std::string> model_prefixes(const TensorMap& tensors) {
  std::set<std::string> prefixes;
  for (const auto& [name, tensor] : tensors) {
    if (name.find(".lora_A.") != name.npos) {
      throw Error(tensor.source, "it holds a LoRA adapter without the settings that scale it",
                  "Open the folder that PEFT's save_pretrained writes, with its "
                  "adapter_config.json, or save the model after merge_and_unload()");
    }
    if (name.find("._original_component.") != name.npos) {
      throw Error(
          tensor.source, "it was saved from inside a TransformerLens 4 bridge",
          R"(Save the bridge itself: torch.save({"model": model.state_dict(), "cfg": model.cfg}, "run.pt"))");
    }
    for (const families::Family& family : families::all_families()) {
      if (const auto start = before_ending(name, family.marker))
        prefixes.insert(before_ending(*start, family.prefix).value_or(*start));
    }
  }
  return prefixes;
}

std::string choose_prefix(const std::set<std::string>& prefixes,
                          const std::optional<std::string>& chosen, const std::string& source) {
  if (chosen && prefixes.contains(*chosen)) return *chosen;
  if (!chosen && prefixes.size() <= 1) return prefixes.empty() ? "" : *prefixes.begin();
  if (chosen) {
    throw Error(
        source, "it has no model whose tensors' names begin with " + quoted_list({*chosen}),
        "For tensor_prefix, give one of " + quoted_list({prefixes.begin(), prefixes.end()}));
  }
  Question which{"tensor_prefix", "The model to open, by the start of its tensors' names"};
  for (const std::string& prefix : prefixes) which.choices.push_back(to_text(Json(prefix)));
  throw MissingSettings(source, counted(std::ssize(prefixes), "model"), {which});
}

}  // namespace

bool is_multimodal(const Json& config) {
  return config.is_object() && config.value("model_type", Json()) == "gemma3";
}

Json text_config_of(const Json& config) {
  if (!is_multimodal(config)) return config;
  Json text = config.value("text_config", Json());
  if (!text.is_object()) text = Json::object();
  text["model_type"] = "gemma3_text";
  // The wrapper computes the logits itself, with no cap.
  text.erase("final_logit_softcapping");
  for (const char* key : {"quantization_config", "tie_word_embeddings"}) {
    if (config.contains(key)) text[key] = config[key];
  }
  return text;
}

bool is_outside_language_model(std::string_view name) {
  if (name.starts_with("model.")) name.remove_prefix(name.find('.') + 1);
  static const std::set<std::string_view> parts{
      "score",           "classifier",          "qa_outputs",   "multiple_choice_head",
      "v_head",          "value_head",          "reward_head",  "cls_head",
      "regression_head", "classification_head", "vision_tower", "multi_modal_projector"};
  return parts.contains(name.substr(0, name.find('.')));
}

TensorMap unwrap(TensorMap& tensors, const std::optional<std::string>& chosen,
                 const std::string& source) {
  const std::set<std::string> prefixes = model_prefixes(tensors);
  const std::string own = choose_prefix(prefixes, chosen, source);
  TensorMap inside;
  TensorMap outside;
  for (auto& [name, tensor] : tensors) {
    const bool is_of_another = std::ranges::any_of(prefixes, [&](const std::string& other) {
      return name.starts_with(other) && other != own &&
             (other.size() > own.size() || !name.starts_with(own));
    });
    // The user has chosen to leave those out.
    if (is_of_another) continue;
    if (name.starts_with(own) && !is_outside_language_model(name.substr(own.size()))) {
      inside.insert_or_assign(name.substr(own.size()), std::move(tensor));
    } else if (const auto holder = before_ending(name, kUnembedding);
               holder && own.starts_with(*holder)) {
      // The wrapper may hold the unembedding itself.
      inside.emplace(kUnembedding, std::move(tensor));
    } else if (!tensor.shape.empty()) {
      outside.emplace(name, std::move(tensor));
    }
  }
  tensors = std::move(inside);
  return outside;
}

std::string note_on_left_out(const TensorMap& left_out, const Architecture& a) {
  std::set<std::string> parts;
  for (const auto& [name, tensor] : left_out) {
    if (!is_outside_language_model(name) && tensor.shape == Shape{a.d_vocab_out, a.d_model}) {
      throw Error(
          tensor.source,
          fmt::format("'{}' stands outside the model, but has the shape of its unembedding",
                      excerpt(name)),
          fmt::format("If that is what it is, name it {}; if not, remove it", kUnembedding));
    }
    parts.insert(name.substr(0, name.find('.', name.starts_with("model.") ? 6 : 0)));
  }
  if (parts.empty()) return {};
  return fmt::format("Left out, as no part of the language model: {} ({}).",
                     printable(excerpt(join({parts.begin(), parts.end()}, ", "))),
                     counted(std::ssize(left_out), "tensor"));
}

}  // namespace residua
