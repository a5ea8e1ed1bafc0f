#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"

namespace residua::families {
namespace {

struct Layout {
  bool tied = true;
  bool conv1d = true;  // GPT-2's matrices are [in, out], and nanoGPT's [out, in].
  bool biases = true;
};

Weights import(Importer& file, const Architecture& a, const Layout& layout) {
  const Index d = a.d_model;
  const auto matrix = [&](const std::string& name, Index in, Index out) {
    return layout.conv1d ? file.take(name + ".weight", {in, out})
                         : file.take(name + ".weight", {out, in}).transposed();
  };
  const auto bias = [&](const std::string& name, Index size) {
    return layout.biases ? file.vector(name + ".bias", size) : Weight{};
  };
  const auto linear = [&](const std::string& name, Index in, Index out) {
    return Linear{file.loader().matrix(matrix(name, in, out)), bias(name, out)};
  };
  const auto norm = [&](const std::string& name) {
    return Norm{file.vector(name + ".weight", d), bias(name, d)};
  };
  Weights w;
  file.skip({".attn.bias", ".attn.masked_bias"});
  file.embeddings("wte.weight", "lm_head.weight", layout.tied, a, w);
  w.pos_embed = file.matrix("wpe.weight", a.n_ctx, d);
  for (Index n = 0; n < a.n_layers; ++n) {
    const std::string h = fmt::format("h.{}.", n);
    const StoredTensor qkv = matrix(h + "attn.c_attn", d, 3 * d).split(1, {3, d});
    const StoredTensor biases = layout.biases
                                    ? file.take(h + "attn.c_attn.bias", {3 * d}).split(0, {3, d})
                                    : StoredTensor{};
    const auto third = [&](Index i) {
      return Linear{file.loader().matrix(qkv.select(1, i)),
                    layout.biases ? file.loader().vector(biases.select(0, i)) : Weight{}};
    };
    w.layers.push_back({.ln1 = norm(h + "ln_1"),
                        .q = third(0),
                        .k = third(1),
                        .v = third(2),
                        .o = linear(h + "attn.c_proj", d, d),
                        .ln2 = norm(h + "ln_2"),
                        .mlp_in = linear(h + "mlp.c_fc", d, a.d_mlp),
                        .mlp_out = linear(h + "mlp.c_proj", a.d_mlp, d)});
  }
  w.ln_final = norm("ln_f");
  return w;
}

Blueprint read(JsonReader& config) {
  const bool nano = config.flag("nanogpt_layout", false);
  Architecture a{.family = nano ? "nanoGPT" : "GPT-2"};
  a.n_layers = read_layer_count(config, "n_layer");
  a.n_heads = a.n_kv_heads = read_size(config, "n_head", {}, kMaxHeads);
  a.d_model = read_size(config, "n_embd");
  a.d_head = even_head_size(config, "n_head", a);
  a.d_mlp = read_size(config, "n_inner", 4 * a.d_model);
  a.d_vocab = a.d_vocab_out = read_size(config, "vocab_size");
  a.n_ctx = read_size(config, "n_positions");
  a.activation = read_activation(config, "activation_function", nano ? "gelu" : "gelu_new");
  a.epsilon = read_epsilon(config, "layer_norm_epsilon", 1e-5);
  set_attention_scale(a,
                      config.flag("scale_attn_weights", true) ? std::nullopt : std::optional(1.0),
                      config.flag("scale_attn_by_inverse_layer_idx", false));
  config.ignore({"n_ctx", "reorder_and_upcast_attn", "n_special", "predict_special_tokens"});
  const Layout layout{config.flag("tie_word_embeddings", true), !nano,
                      !nano || config.flag("bias", true)};
  Blueprint made{a, [a, layout](Importer& file) { return import(file, a, layout); }, layout.conv1d};
  if (nano && !config.has("activation_function")) {
    made.notes.emplace_back(
        "nanoGPT does not save its activation, so exact GELU is assumed. If the script used the "
        "tanh "
        "form, give --config '{\"activation_function\": \"gelu_new\"}'.");
  }
  return made;
}

std::vector<Question> infer_config(const TensorMap& tensors, Json& config) {
  infer(config, "n_layer", count_layers(tensors, "h"));
  infer_size(config, "n_positions", tensors, "wpe.weight", 0);
  infer_size(config, "n_embd", tensors, "wpe.weight", 1);
  infer_size(config, "vocab_size", tensors, "wte.weight", 0);
  infer_size(config, "vocab_size", tensors, "lm_head.weight", 0);
  const auto qkv = tensors.find("h.0.attn.c_attn.weight");
  const bool nano = qkv != tensors.end() && qkv->second.shape.size() == 2 &&
                    qkv->second.shape[0] == 3 * qkv->second.shape[1];
  if (nano) infer(config, "nanogpt_layout", true);
  if (nano) infer(config, "bias", tensors.contains("h.0.attn.c_attn.bias"));
  infer_size(config, "n_inner", tensors, "h.0.mlp.c_fc.weight", nano ? 0 : 1);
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

Family gpt2() {
  return {{"gpt2"},
          "transformer.",
          "h.0.attn.c_attn.weight",
          infer_config,
          read,
          {},
          {{"hidden_size", "n_embd"},
           {"max_position_embeddings", "n_positions"},
           {"num_attention_heads", "n_head"},
           {"num_hidden_layers", "n_layer"},
           {"block_size", "n_positions"}}};
}

}  // namespace residua::families
