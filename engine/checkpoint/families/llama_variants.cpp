#include "engine/checkpoint/families/llama_variants.h"

#include <cmath>

#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/rotary.h"

namespace residua::families {
namespace {

// Here a null turns the setting off, and only an absent key takes the default.
double optional_setting(JsonReader& config, const char* key, double fallback) {
  if (config.find(key) == nullptr) return config.mentions(key) ? 0 : fallback;
  return config.positive(key);
}

// `slides` says which layers have the window if the config has no `layer_types`.
void read_windows(JsonReader& config, bool enabled, const std::function<bool(Index)>& slides,
                  Architecture& a) {
  const bool off =
      !enabled || (config.mentions("sliding_window") && config.find("sliding_window") == nullptr);
  const Index window = off ? 0 : read_size(config, "sliding_window", 4096);
  config.ignore({"sliding_window"});
  if (config.find("layer_types") != nullptr) {
    set_windows(config, "layer_types", "full_attention", "sliding_attention", window, a);
    return;
  }
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    a.attention[layer].window = slides(layer) ? window : 0;
  }
}

// Every `period`-th layer sees the whole context, and the others slide.
void read_periodic_windows(JsonReader& config, Index period, Architecture& a) {
  if (config.mentions("sliding_window") && !config.has("sliding_window"))
    throw config.invalid("sliding_window", "a number");
  read_windows(config, true, [&](Index layer) { return (layer + 1) % period != 0; }, a);
}

void read_whole_rotary(JsonReader& config, double base, Architecture& a) {
  const Rotary rotary = read_rotary(config, {base}, a);
  if (2 * std::ssize(rotary.frequencies) != a.d_head) {
    throw config.unsupported("partial_rotary_factor",
                             "it only in GPT-NeoX and Phi-3, as transformers does");
  }
  set_rotary(a, rotary);
}

void read_llama(JsonReader& config, Architecture& a, LlamaLayout&) {
  read_whole_rotary(config, 10000, a);
}

void read_mistral(JsonReader& config, Architecture& a, LlamaLayout&) {
  read_windows(config, true, [](Index) { return true; }, a);
  read_whole_rotary(config, 10000, a);
}

void read_qwen(JsonReader& config, Architecture& a) {
  const Index first = config.integer("max_window_layers", 28);
  read_windows(
      config, config.flag("use_sliding_window", false), [&](Index layer) { return layer >= first; },
      a);
  read_whole_rotary(config, 10000, a);
}

void read_qwen2(JsonReader& config, Architecture& a, LlamaLayout& layout) {
  layout.qkv_bias = true;
  layout.o_bias = false;
  read_qwen(config, a);
}

void read_qwen3(JsonReader& config, Architecture& a, LlamaLayout&) {
  a.qk_norm = true;
  read_qwen(config, a);
}

void read_gemma(JsonReader& config, Architecture& a, LlamaLayout& layout) {
  a.output_norm = NormKind::Rms;
  a.embedding_scale = std::sqrt(static_cast<float>(a.d_model));
  set_attention_scale(a, 1 / std::sqrt(config.positive("query_pre_attn_scalar", 256)));
  config.ignore({"hidden_act", "sliding_window_size"});
  layout.gain_offset = 1;
}

void read_gemma2(JsonReader& config, Architecture& a, LlamaLayout& layout) {
  read_gemma(config, a, layout);
  a.score_cap = static_cast<float>(optional_setting(config, "attn_logit_softcapping", 50));
  a.logit_cap = static_cast<float>(optional_setting(config, "final_logit_softcapping", 30));
  read_windows(config, true, [](Index layer) { return layer % 2 == 0; }, a);
  read_whole_rotary(config, 10000, a);
}

void read_gemma3(JsonReader& config, Architecture& a, LlamaLayout& layout) {
  read_gemma(config, a, layout);
  a.qk_norm = true;
  // transformers keeps this setting for Gemma 3, but does not apply it.
  config.ignore({"attn_logit_softcapping"});
  a.logit_cap = static_cast<float>(optional_setting(config, "final_logit_softcapping", 0));
  read_periodic_windows(config, read_size(config, "sliding_window_pattern", 6), a);
  read_rotary_by_window(config, 1e6, 1e4, a);
}

void read_smollm3(JsonReader& config, Architecture& a, LlamaLayout&) {
  // Despite its name, the list has a one for each layer that is rotary.
  std::vector<Index> turns = config.integers("no_rope_layers", 0, 1);
  const Index period = read_size(config, "no_rope_layer_interval", 4);
  for (Index layer = 0; !config.has("no_rope_layers") && layer < a.n_layers; ++layer)
    turns.push_back((layer + 1) % period != 0 ? 1 : 0);
  if (std::ssize(turns) < a.n_layers)
    throw config.invalid("no_rope_layers", "a list with an entry for each layer");
  const bool slides = config.flag("use_sliding_window", false);
  read_windows(
      config, config.has("sliding_window"),
      [&](Index layer) { return slides && turns[layer] == 0; }, a);
  config.ignore({"max_window_layers"});
  read_whole_rotary(config, 2e6, a);
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    if (turns[layer] == 0) a.attention[layer].rotary = {};
  }
}

void read_phi3(JsonReader& config, Architecture& a, LlamaLayout& layout) {
  layout.fused = true;
  read_windows(config, config.has("sliding_window"), [](Index) { return true; }, a);
  set_rotary(a, read_rotary(config, {}, a));
  for (const char* key : {"full_attn_mod", "interpolate_factor"}) {
    if (config.number(key, 1) != 1) throw config.unsupported(key, "only 1");
  }
}

void set_olmo_norms(Architecture& a) {
  a.norm = NormKind::None;
  a.output_norm = NormKind::Rms;
  a.qk_norm = a.qk_norm_spans_heads = true;
}

void read_olmo2(JsonReader& config, Architecture& a, LlamaLayout&) {
  set_olmo_norms(a);
  read_whole_rotary(config, 10000, a);
}

void read_olmo3(JsonReader& config, Architecture& a, LlamaLayout&) {
  set_olmo_norms(a);
  read_periodic_windows(config, 4, a);
  read_rotary_by_window(config, 5e5, std::nullopt, a);
}

constexpr auto kVariants = std::to_array<LlamaVariant>({
    {"llama", "Llama", read_llama},
    {"mistral", "Mistral", read_mistral},
    {"ministral", "Mistral", read_mistral},
    {"qwen2", "Qwen2", read_qwen2},
    {"qwen3", "Qwen3", read_qwen3},
    {"gemma2", "Gemma 2", read_gemma2, 1e-6, true},
    {"gemma3_text", "Gemma 3", read_gemma3, 1e-6, true},
    {"smollm3", "SmolLM3", read_smollm3, 1e-6, true},
    {"phi3", "Phi-3", read_phi3, 1e-5},
    {"olmo2", "OLMo 2", read_olmo2, 1e-5},
    {"olmo3", "OLMo 3", read_olmo3, 1e-5},
});

}  // namespace

std::span<const LlamaVariant> llama_variants() { return kVariants; }

}  // namespace residua::families
