#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"

namespace residua::families {
namespace {

// GPT-2's Conv1D is [in, out], unlike everyone else's Linear.
Linear conv1d(Importer& file, const std::string& name, Index in, Index out) {
  return {file.matrix(name + ".weight", in, out), file.vector(name + ".bias", out)};
}

Weights import(Importer& file, const Architecture& a, bool tied) {
  const Index d = a.d_model;
  Weights w;
  file.skip({".attn.bias", ".attn.masked_bias"});
  file.embeddings("wte.weight", "lm_head.weight", tied, a, w);
  w.pos_embed = file.matrix("wpe.weight", a.n_ctx, d);
  for (Index n = 0; n < a.n_layers; ++n) {
    const std::string h = fmt::format("h.{}.", n);
    const StoredTensor qkv = file.take(h + "attn.c_attn.weight", {d, 3 * d}).split(1, {3, d});
    const StoredTensor bias = file.take(h + "attn.c_attn.bias", {3 * d}).split(0, {3, d});
    const auto third = [&](Index i) {
      return Linear{file.loader().matrix(qkv.select(1, i)),
                    file.loader().vector(bias.select(0, i))};
    };
    w.layers.push_back({.ln1 = file.layer_norm(h + "ln_1", d),
                        .q = third(0),
                        .k = third(1),
                        .v = third(2),
                        .o = conv1d(file, h + "attn.c_proj", d, d),
                        .ln2 = file.layer_norm(h + "ln_2", d),
                        .mlp_in = conv1d(file, h + "mlp.c_fc", d, a.d_mlp),
                        .mlp_out = conv1d(file, h + "mlp.c_proj", a.d_mlp, d)});
  }
  w.ln_final = file.layer_norm("ln_f", d);
  return w;
}

Blueprint read(JsonReader& config) {
  Architecture a{.family = "GPT-2"};
  a.n_layers = read_layer_count(config, "n_layer");
  a.n_heads = a.n_kv_heads = read_size(config, "n_head", {}, kMaxHeads);
  a.d_model = read_size(config, "n_embd");
  a.d_head = even_head_size(config, "n_head", a);
  a.d_mlp = read_size(config, "n_inner", 4 * a.d_model);
  a.d_vocab = a.d_vocab_out = read_size(config, "vocab_size");
  a.n_ctx = read_size(config, "n_positions");
  a.activation = read_activation(config, "activation_function", "gelu_new");
  a.epsilon = read_epsilon(config, "layer_norm_epsilon", 1e-5);
  set_attention_scale(a,
                      config.flag("scale_attn_weights", true) ? std::nullopt : std::optional(1.0),
                      config.flag("scale_attn_by_inverse_layer_idx", false));
  config.ignore({"n_ctx", "reorder_and_upcast_attn", "n_special", "predict_special_tokens"});
  const bool tied = config.flag("tie_word_embeddings", true);
  return {a, [a, tied](Importer& file) { return import(file, a, tied); }};
}

std::vector<Question> infer_config(const TensorMap& tensors, Json& config) {
  infer(config, "n_layer", count_layers(tensors, "h"));
  infer_size(config, "n_positions", tensors, "wpe.weight", 0);
  infer_size(config, "n_embd", tensors, "wpe.weight", 1);
  infer_size(config, "vocab_size", tensors, "wte.weight", 0);
  infer_size(config, "vocab_size", tensors, "lm_head.weight", 0);
  infer_size(config, "n_inner", tensors, "h.0.mlp.c_fc.weight", 1);
  if (config.value("vocab_size", Json()) == 50257) infer(config, "bos_token_id", 50256);
  return {heads_question("n_head"),
          activation_question("activation_function", R"("gelu_new")"),
          epsilon_question("layer_norm_epsilon", "1e-5"),
          {"scale_attn_weights", "Scores divided by √d_head", {"true", "false"}, "true"},
          {"scale_attn_by_inverse_layer_idx",
           "Scores divided by layer + 1",
           {"false", "true"},
           "false"}};
}

}  // namespace

Family gpt2() { return {{"gpt2"}, "transformer.", "h.0.attn.c_attn.weight", infer_config, read}; }

}  // namespace residua::families
