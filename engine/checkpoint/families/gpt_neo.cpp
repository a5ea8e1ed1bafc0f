#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"

namespace residua::families {
namespace {

Weights import(Importer& file, const Architecture& a, bool tied) {
  const Index d = a.d_model;
  Weights w;
  file.skip({".attention.bias", ".attention.masked_bias"});
  file.embeddings("wte.weight", "lm_head.weight", tied, a, w);
  w.pos_embed = file.matrix("wpe.weight", a.n_ctx, d);
  for (Index n = 0; n < a.n_layers; ++n) {
    const std::string h = fmt::format("h.{}.", n);
    w.layers.push_back({.ln1 = file.layer_norm(h + "ln_1", d),
                        .q = file.linear(h + "attn.attention.q_proj", d, d, false),
                        .k = file.linear(h + "attn.attention.k_proj", d, d, false),
                        .v = file.linear(h + "attn.attention.v_proj", d, d, false),
                        .o = file.linear(h + "attn.attention.out_proj", d, d, true),
                        .ln2 = file.layer_norm(h + "ln_2", d),
                        .mlp_in = file.linear(h + "mlp.c_fc", d, a.d_mlp, true),
                        .mlp_out = file.linear(h + "mlp.c_proj", a.d_mlp, d, true)});
  }
  w.ln_final = file.layer_norm("ln_f", d);
  return w;
}

// `attention_types` is the short form of `attention_layers`: [[["global", "local"], repeats], ...].
// With neither, the two alternate.
Json expand_attention_types(JsonReader& config, Index n_layers) {
  const Json alternating = Json::array({{Json::array({"global", "local"}), n_layers}});
  const Json* given = config.find("attention_types");
  Json layers = Json::array();
  for (const Json& group : given != nullptr ? *given : alternating) {
    if (!group.is_array() || group.size() != 2 || !group[0].is_array() || !group[1].is_number()) {
      throw config.invalid("attention_types", "a list of [kinds, repeats]");
    }
    for (Index i = 0; i < n_layers && group[1] > i; ++i) {
      for (const Json& kind : group[0]) {
        if (std::ssize(layers) < n_layers) layers.push_back(kind);
      }
    }
  }
  return {{"attention_types", layers}};
}

Blueprint read(JsonReader& config) {
  Architecture a{.family = "GPT-Neo"};
  a.n_layers = read_layer_count(config, "num_layers");
  a.n_heads = a.n_kv_heads = read_size(config, "num_heads", {}, kMaxHeads);
  a.d_model = read_size(config, "hidden_size");
  a.d_head = even_head_size(config, "num_heads", a);
  a.d_mlp = read_size(config, "intermediate_size", 4 * a.d_model);
  a.d_vocab = a.d_vocab_out = read_size(config, "vocab_size");
  a.n_ctx = read_size(config, "max_position_embeddings");
  a.activation = read_activation(config, "activation_function", "gelu_new");
  a.epsilon = read_epsilon(config, "layer_norm_epsilon", 1e-5);
  set_attention_scale(a, 1.0);
  const Index window = read_size(config, "window_size", 256);
  const Json expanded = expand_attention_types(config, a.n_layers);
  if (config.find("attention_layers") != nullptr) {
    set_windows(config, "attention_layers", "global", "local", window, a);
  } else {
    JsonReader short_form(expanded, config.source());
    set_windows(short_form, "attention_types", "global", "local", window, a);
  }
  const bool tied = config.flag("tie_word_embeddings", true);
  return {a, [a, tied](Importer& file) { return import(file, a, tied); }};
}

std::vector<Question> infer_config(const TensorMap& tensors, Json& config) {
  const Index layers = count_layers(tensors, "h");
  infer(config, "num_layers", layers);
  infer_size(config, "max_position_embeddings", tensors, "wpe.weight", 0);
  infer_size(config, "hidden_size", tensors, "wpe.weight", 1);
  infer_size(config, "vocab_size", tensors, "wte.weight", 0);
  infer_size(config, "intermediate_size", tensors, "h.0.mlp.c_fc.weight", 0);
  const std::string alternating =
      fmt::format(R"([[["global", "local"], {}]])", ceil_div(layers, 2));
  return {heads_question("num_heads"),
          activation_question("activation_function", R"("gelu_new")"),
          epsilon_question("layer_norm_epsilon", "1e-5"),
          {"attention_types",
           "Global and local layers",
           {alternating, fmt::format(R"([[["global"], {}]])", layers)},
           alternating},
          {"window_size", "Window of the local layers", {}, "256"}};
}

}  // namespace

Family gpt_neo() {
  return {{"gpt_neo"},
          "transformer.",
          "h.0.attn.attention.q_proj.weight",
          infer_config,
          read,
          {},
          {{"num_attention_heads", "num_heads"}, {"num_hidden_layers", "num_layers"}}};
}

}  // namespace residua::families
