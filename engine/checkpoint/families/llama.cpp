#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"
#include "engine/checkpoint/families/rotary.h"

namespace residua::families {
namespace {

struct Layout {
  bool tied = false;
  bool qkv_bias = false;
  bool o_bias = false;
  bool mlp_bias = false;
  float gain_offset = 0;  // Gemma stores each gain less one.
};

Weights import(Importer& file, const Architecture& a, const Layout& layout) {
  const Index d = a.d_model;
  const Index queries = a.n_heads * a.d_head;
  const Index keys = a.n_kv_heads * a.d_head;
  const auto norm = [&](const std::string& name, Index size) {
    return Norm{file.vector(name + ".weight", size, layout.gain_offset)};
  };
  Weights w;
  file.skip({".inv_freq"});
  file.embeddings("embed_tokens.weight", "lm_head.weight", layout.tied, a, w);
  for (Index n = 0; n < a.n_layers; ++n) {
    const std::string h = fmt::format("layers.{}.", n);
    LayerWeights& layer = w.layers.emplace_back();
    layer.ln1 = norm(h + "input_layernorm", d);
    layer.q = file.linear(h + "self_attn.q_proj", d, queries, layout.qkv_bias);
    layer.k = file.linear(h + "self_attn.k_proj", d, keys, layout.qkv_bias);
    layer.v = file.linear(h + "self_attn.v_proj", d, keys, layout.qkv_bias);
    layer.o = file.linear(h + "self_attn.o_proj", queries, d, layout.o_bias);
    if (a.qk_norm) {
      layer.q_norm = norm(h + "self_attn.q_norm", a.d_head);
      layer.k_norm = norm(h + "self_attn.k_norm", a.d_head);
    }
    // Gemma gives this name to the norm on attention's output, Llama to that on the MLP's input.
    (a.output_norms ? layer.ln1_post : layer.ln2) = norm(h + "post_attention_layernorm", d);
    if (a.output_norms) {
      layer.ln2 = norm(h + "pre_feedforward_layernorm", d);
      layer.ln2_post = norm(h + "post_feedforward_layernorm", d);
    }
    layer.mlp_gate = file.linear(h + "mlp.gate_proj", d, a.d_mlp, layout.mlp_bias);
    layer.mlp_in = file.linear(h + "mlp.up_proj", d, a.d_mlp, layout.mlp_bias);
    layer.mlp_out = file.linear(h + "mlp.down_proj", a.d_mlp, d, layout.mlp_bias);
  }
  w.ln_final = norm("norm", d);
  return w;
}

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

void read_qwen(JsonReader& config, bool version3, Architecture& a, Layout& layout) {
  a.family = version3 ? "Qwen3" : "Qwen2";
  a.qk_norm = version3;
  if (!version3) layout.qkv_bias = true;
  if (!version3) layout.o_bias = false;
  const Index first = config.integer("max_window_layers", 28);
  read_windows(
      config, config.flag("use_sliding_window", false), [&](Index layer) { return layer >= first; },
      a);
}

void read_gemma2(JsonReader& config, Architecture& a, Layout& layout) {
  a.family = "Gemma 2";
  a.output_norms = true;
  a.embedding_scale = std::sqrt(static_cast<float>(a.d_model));
  a.score_cap = static_cast<float>(optional_setting(config, "attn_logit_softcapping", 50));
  a.logit_cap = static_cast<float>(optional_setting(config, "final_logit_softcapping", 30));
  set_attention_scale(a, 1 / std::sqrt(config.positive("query_pre_attn_scalar", 256)));
  read_windows(config, true, [](Index layer) { return layer % 2 == 0; }, a);
  config.ignore({"hidden_act", "sliding_window_size"});
  layout.gain_offset = 1;
}

Blueprint read(JsonReader& config) {
  const std::string type = config.text("model_type");
  const bool gemma = type == "gemma2";
  Architecture a{
      .family = "Llama", .norm = NormKind::Rms, .final_norm = NormKind::Rms, .mlp = MlpKind::Gated};
  a.n_layers = read_layer_count(config, "num_hidden_layers");
  a.n_heads = read_size(config, "num_attention_heads", {}, kMaxHeads);
  a.n_kv_heads = read_kv_heads(config, "num_key_value_heads", a);
  a.d_model = read_size(config, "hidden_size");
  a.d_head = read_size(config, "head_dim", a.d_model / a.n_heads);
  a.d_mlp = read_size(config, "intermediate_size");
  a.d_vocab = a.d_vocab_out = read_size(config, "vocab_size");
  a.n_ctx = read_size(config, "max_position_embeddings");
  a.activation = gemma ? read_activation(config, "hidden_activation", "gelu_pytorch_tanh")
                       : read_activation(config, "hidden_act", "silu");
  a.epsilon = read_epsilon(config, "rms_norm_eps", 1e-6);
  set_attention_scale(a);
  const Rotary rotary = read_rotary(config, 1, a.d_head);
  set_rotary(a, rotary);
  if (2 * std::ssize(rotary.frequencies) != a.d_head) {
    throw config.unsupported("partial_rotary_factor", "it only in GPT-NeoX, as transformers does");
  }
  config.ignore({"pretraining_tp", "is_llama_config"});

  Layout layout{.tied = config.flag("tie_word_embeddings", gemma),
                .mlp_bias = config.flag("mlp_bias", false)};
  layout.qkv_bias = layout.o_bias = config.flag("attention_bias", false);
  if (gemma) read_gemma2(config, a, layout);
  if (type.starts_with("qwen")) read_qwen(config, type == "qwen3", a, layout);
  return {a, [a, layout](Importer& file) { return import(file, a, layout); }};
}

// Given the number of heads, the projections' heights settle the rest.
void infer_heads(const TensorMap& tensors, Json& config) {
  Json heights;
  infer_size(heights, "q", tensors, "layers.0.self_attn.q_proj.weight", 0);
  infer_size(heights, "k", tensors, "layers.0.self_attn.k_proj.weight", 0);
  const Json heads = config.value("num_attention_heads", Json());
  if (heights.size() != 2 || !heads.is_number_integer() || heads < 1 || heads > heights["q"])
    return;
  const Index d_head = heights["q"].get<Index>() / heads.get<Index>();
  infer(config, "head_dim", d_head);
  infer(config, "num_key_value_heads", heights["k"].get<Index>() / d_head);
}

std::vector<Question> infer_config(const TensorMap& tensors, Json& config) {
  const auto has = [&](const char* name) {
    return tensors.contains(std::string("layers.0.") + name);
  };
  const bool o_bias = has("self_attn.o_proj.bias");
  infer(config, "model_type",
        has("pre_feedforward_layernorm.weight")   ? "gemma2"
        : has("self_attn.q_norm.weight")          ? "qwen3"
        : has("self_attn.q_proj.bias") && !o_bias ? "qwen2"
                                                  : "llama");
  infer(config, "num_hidden_layers", count_layers(tensors, "layers"));
  infer_size(config, "vocab_size", tensors, "embed_tokens.weight", 0);
  infer_size(config, "hidden_size", tensors, "embed_tokens.weight", 1);
  infer_size(config, "intermediate_size", tensors, "layers.0.mlp.up_proj.weight", 0);
  infer(config, "attention_bias", o_bias);
  infer(config, "mlp_bias", has("mlp.up_proj.bias"));
  infer_heads(tensors, config);

  const bool gemma = config["model_type"] == "gemma2";
  std::vector<Question> questions{heads_question("num_attention_heads"),
                                  context_question("max_position_embeddings"),
                                  epsilon_question("rms_norm_eps", "1e-6"),
                                  {"rope_theta", "Rotary base", {}, "10000"}};
  if (!tensors.contains("lm_head.weight")) {
    questions.push_back(
        {"tie_word_embeddings", "Unembedding tied to the embedding", {"true", "false"}, "true"});
  }
  if (!gemma) {
    questions.push_back(activation_question("hidden_act", R"("silu")"));
    return questions;
  }
  questions.insert(questions.end(),
                   {activation_question("hidden_activation", R"("gelu_new")"),
                    {"query_pre_attn_scalar", "Scores divided by the root of", {}, "256"},
                    {"attn_logit_softcapping", "Soft cap on scores", {}, "50"},
                    {"final_logit_softcapping", "Soft cap on logits", {}, "30"},
                    {"sliding_window", "Window of the even layers", {}, "4096"}});
  return questions;
}

}  // namespace

Family llama() {
  return {{"llama", "qwen2", "qwen3", "gemma2"},
          "model.",
          "layers.0.mlp.gate_proj.weight",
          infer_config,
          read};
}

}  // namespace residua::families
