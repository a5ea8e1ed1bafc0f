#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"
#include "engine/checkpoint/families/rotary.h"

namespace residua::families {
namespace {

Weights import(Importer& file, const Architecture& a, bool tied, bool attention_bias) {
  const Index d = a.d_model;
  // Unlike GPT-2's, each head's query, key and value lie together.
  const Shape by_head{a.n_heads, 3, a.d_head};
  Weights w;
  file.skip({".attention.bias", ".attention.masked_bias", ".inv_freq"});
  file.embeddings("embed_in.weight",
                  file.has("lm_head.weight") ? "lm_head.weight" : "embed_out.weight", tied, a, w);
  for (Index n = 0; n < a.n_layers; ++n) {
    const std::string h = fmt::format("layers.{}.", n);
    const std::string fused = h + "attention.query_key_value";
    const StoredTensor qkv = file.take(fused + ".weight", {3 * d, d}).split(0, by_head);
    const StoredTensor bias =
        attention_bias ? file.take(fused + ".bias", {3 * d}).split(0, by_head) : StoredTensor{};
    const auto third = [&](Index i) {
      return Linear{file.loader().matrix(qkv.select(1, i), 2).transposed(),
                    attention_bias ? file.loader().vector(bias.select(1, i)) : Weight{}};
    };
    w.layers.push_back({.ln1 = file.layer_norm(h + "input_layernorm", d),
                        .q = third(0),
                        .k = third(1),
                        .v = third(2),
                        .o = file.linear(h + "attention.dense", d, d, attention_bias),
                        .ln2 = file.layer_norm(h + "post_attention_layernorm", d),
                        .mlp_in = file.linear(h + "mlp.dense_h_to_4h", d, a.d_mlp, true),
                        .mlp_out = file.linear(h + "mlp.dense_4h_to_h", a.d_mlp, d, true)});
  }
  w.ln_final = file.layer_norm("final_layer_norm", d);
  return w;
}

Blueprint read(JsonReader& config) {
  Architecture a{.family = "GPT-NeoX"};
  a.n_layers = read_layer_count(config, "num_hidden_layers");
  a.n_heads = a.n_kv_heads = read_size(config, "num_attention_heads", {}, kMaxHeads);
  a.d_model = read_size(config, "hidden_size");
  a.d_head = even_head_size(config, "num_attention_heads", a);
  a.d_mlp = read_size(config, "intermediate_size");
  a.d_vocab = a.d_vocab_out = read_size(config, "vocab_size");
  a.n_ctx = read_size(config, "max_position_embeddings");
  a.activation = read_activation(config, "hidden_act", "gelu");
  a.epsilon = read_epsilon(config, "layer_norm_eps", 1e-5);
  a.parallel = config.flag("use_parallel_residual", true);
  set_attention_scale(a);
  set_rotary(a, read_rotary(config, {.fraction = 0.25}, a));
  const bool tied = config.flag("tie_word_embeddings", false);
  const bool bias = config.flag("attention_bias", true);
  return {a, [a, tied, bias](Importer& file) { return import(file, a, tied, bias); }};
}

std::vector<Question> infer_config(const TensorMap& tensors, Json& config) {
  infer(config, "num_hidden_layers", count_layers(tensors, "layers"));
  infer_size(config, "vocab_size", tensors, "embed_in.weight", 0);
  infer_size(config, "hidden_size", tensors, "embed_in.weight", 1);
  infer_size(config, "intermediate_size", tensors, "layers.0.mlp.dense_h_to_4h.weight", 0);
  infer(config, "attention_bias", tensors.contains("layers.0.attention.dense.bias"));
  return {heads_question("num_attention_heads"),
          context_question("max_position_embeddings"),
          activation_question("hidden_act", R"("gelu")"),
          epsilon_question("layer_norm_eps", "1e-5"),
          {"rotary_pct", "Share of each head that is rotary", {}, "0.25"},
          {"rotary_emb_base", "Rotary base", {}, "10000"},
          {"use_parallel_residual", "Attention and MLP in parallel", {"true", "false"}, "true"}};
}

}  // namespace

Family gpt_neox() {
  return {{"gpt_neox"}, "gpt_neox.", "embed_in.weight",
          infer_config, read,        {{"rope_scaling", "rotary positions are not stretched"}}};
}

}  // namespace residua::families
