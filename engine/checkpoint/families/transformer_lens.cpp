#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"
#include "engine/checkpoint/families/rotary.h"

namespace residua::families {
namespace {

constexpr Index kFormatVersion = 1;

// A missing bias is zero. A norm whose gain is folded away may still have one in the file.
class Reader {
 public:
  Reader(Importer& file, const Architecture& a, bool has_gains)
      : file_(file), a_(a), has_gains_(has_gains) {}

  Weights read() {
    Weights w;
    file_.skip({".attn.mask", ".attn.IGNORE", ".attn.rotary_sin", ".attn.rotary_cos"});
    w.embed = file_.matrix("embed.W_E", a_.d_vocab, a_.d_model);
    if (a_.positions != Positions::Rotary)
      w.pos_embed = file_.matrix("pos_embed.W_pos", a_.n_ctx, a_.d_model);
    for (Index n = 0; n < a_.n_layers; ++n) {
      const std::string block = fmt::format("blocks.{}.", n);
      read_attention(block, w.layers.emplace_back());
      if (a_.mlp != MlpKind::None) read_mlp(block, w.layers.back());
    }
    w.ln_final = norm("ln_final", a_.d_model, a_.final_norm, has_gains_);
    w.unembed = {file_.matrix("unembed.W_U", a_.d_model, a_.d_vocab_out),
                 bias("unembed.b_U", {a_.d_vocab_out})};
    return w;
  }

 private:
  void read_attention(const std::string& block, LayerWeights& layer) {
    const std::string attn = block + "attn.";
    layer.ln1 = norm(block + "ln1", a_.d_model, a_.norm, has_gains_);
    layer.q = projection(attn, "Q", a_.n_heads);
    layer.k = projection(attn, "K", a_.n_kv_heads);
    layer.v = projection(attn, "V", a_.n_kv_heads);
    const StoredTensor w_o = file_.take(attn + "W_O", {a_.n_heads, a_.d_head, a_.d_model});
    layer.o = {file_.loader().matrix(w_o, 2), bias(attn + "b_O", {a_.d_model})};
    if (a_.qk_norm) {
      layer.q_norm = norm(attn + "q_norm", a_.d_head, NormKind::Rms, true);
      layer.k_norm = norm(attn + "k_norm", a_.d_head, NormKind::Rms, true);
    }
    if (a_.has_output_norms()) layer.ln1_post = norm(block + "ln1_post", a_.d_model, a_.norm, true);
  }

  void read_mlp(const std::string& block, LayerWeights& layer) {
    const std::string mlp = block + "mlp.";
    layer.ln2 = norm(block + "ln2", a_.d_model, a_.norm, has_gains_);
    layer.mlp_in.matrix = file_.matrix(mlp + "W_in", a_.d_model, a_.d_mlp);
    const bool gated = a_.mlp == MlpKind::Gated;
    (gated ? layer.gated_bias : layer.mlp_in.bias) = bias(mlp + "b_in", {a_.d_mlp});
    if (gated) layer.mlp_gate.matrix = file_.matrix(mlp + "W_gate", a_.d_model, a_.d_mlp);
    if (a_.mlp_norm) {
      layer.mlp_ln =
          norm(mlp + "ln", a_.d_mlp, NormKind::Layer, has_gains_ && a_.norm == NormKind::Layer);
    }
    layer.mlp_out = {file_.matrix(mlp + "W_out", a_.d_mlp, a_.d_model),
                     bias(mlp + "b_out", {a_.d_model})};
    if (a_.has_output_norms()) layer.ln2_post = norm(block + "ln2_post", a_.d_model, a_.norm, true);
  }

  // Grouped keys and values are saved as _W_K and _W_V.
  Linear projection(std::string attn, const char* letter, Index heads) {
    if (file_.has(attn + "_W_" + letter)) attn += "_";
    const StoredTensor w = file_.take(attn + "W_" + letter, {heads, a_.d_model, a_.d_head});
    return {file_.loader().matrix(w.permuted({1, 0, 2})),
            bias(attn + "b_" + letter, {heads, a_.d_head})};
  }

  Weight bias(const std::string& name, const Shape& shape) {
    return file_.has(name) ? file_.loader().vector(file_.take(name, shape)) : Weight{};
  }

  Norm norm(const std::string& name, Index size, NormKind kind, bool has_gain) {
    if (kind == NormKind::None) return {};
    return {has_gain ? file_.vector(name + ".w", size) : bias(name + ".w", {size}),
            kind == NormKind::Layer ? bias(name + ".b", {size}) : Weight{}};
  }

  Importer& file_;
  const Architecture& a_;
  bool has_gains_;
};

const char* norm_key(const JsonReader& config) {
  return config.mentions("normalization") ? "normalization" : "normalization_type";
}

void read_norms(JsonReader& config, Architecture& a) {
  const char* key = norm_key(config);
  config.ignore({"normalization_type"});
  const std::string type = config.text(key, "");
  if (type == "LN" || type == "LNPre") {
    a.norm = NormKind::Layer;
  } else if (type == "RMS" || type == "RMSPre") {
    a.norm = NormKind::Rms;
  } else if (type.empty()) {
    a.norm = NormKind::None;
  } else {
    throw config.unsupported(key, "LN, LNPre, RMS, RMSPre and null");
  }
  a.final_norm = config.flag("final_rms", false) && !type.empty() ? NormKind::Rms : a.norm;
  a.epsilon = read_epsilon(config, "eps", config.number("ln_eps", 1e-5));
  a.qk_norm = config.flag("use_qk_norm", false);
  if (config.flag("use_normalization_before_and_after", false)) a.output_norm = a.norm;
}

void read_positions(JsonReader& config, Architecture& a) {
  const std::string type =
      config.text("positional_embedding_type",
                  config.flag("shortformer_pos", false) ? "shortformer" : "standard");
  if (type == "shortformer") a.positions = Positions::Shortformer;
  if (type == "standard" || type == "shortformer") return;
  if (type != "rotary") {
    throw config.unsupported("positional_embedding_type", "standard, shortformer and rotary");
  }
  const Index dimensions = read_size(config, "rotary_dim", a.d_head, a.d_head);
  if (dimensions % 2 != 0) throw config.invalid("rotary_dim", "even");
  Rotary rotary{.adjacent_pairs = config.flag("rotary_adjacent_pairs", false)};
  rotary.frequencies = rotary_frequencies(config.positive("rotary_base", 10000), dimensions);
  if (config.flag("use_NTK_by_parts_rope", false)) {
    stretch_like_llama3(rotary.frequencies, config.positive("NTK_by_parts_factor", 8),
                        config.positive("NTK_by_parts_low_freq_factor", 1),
                        config.positive("NTK_by_parts_high_freq_factor", 4),
                        config.positive("NTK_original_ctx_len", 8192));
  }
  if (config.number("rotary_scaling_factor", 1) != 1)
    throw config.unsupported("rotary_scaling_factor");
  set_rotary(a, rotary);
}

void read_attention(JsonReader& config, Architecture& a) {
  if (config.text("attention_dir", "causal") != "causal") {
    throw config.unsupported("attention_dir", "causal models only, not encoders");
  }
  const double divisor =
      config.number("attn_scale", -1) == -1 ? std::sqrt(a.d_head) : config.positive("attn_scale");
  set_attention_scale(a, config.flag("use_attn_scale", true) ? 1 / divisor : 1,
                      config.flag("scale_attn_by_inverse_layer_idx", false));
  if (config.flag("use_local_attn", false)) {
    set_windows(config, "attn_types", "global", "local", read_size(config, "window_size"), a);
  }
  const auto cap = [&](const char* key) {
    return config.number(key, 0) > 0 ? static_cast<float>(config.positive(key)) : 0;
  };
  a.score_cap = cap("attn_scores_soft_cap");
  a.logit_cap = cap("output_logits_soft_cap");
}

void read_mlp(JsonReader& config, Architecture& a) {
  const bool gated = config.flag("gated_mlp", false);
  const bool parallel = config.flag("parallel_attn_mlp", false);
  if (config.flag("attn_only", false)) {
    a.mlp = MlpKind::None;
    config.ignore({"d_mlp", "act_fn"});
    return;
  }
  a.mlp = gated ? MlpKind::Gated : MlpKind::Plain;
  a.parallel = parallel;
  a.d_mlp = read_size(config, "d_mlp", 4 * a.d_model);
  const std::string name = config.text("act_fn");
  a.mlp_norm = name == "solu_ln" || name == "gelu_ln";
  a.activation = name == "solu_ln" || name == "solu" ? Activation::Solu
                 : a.mlp_norm                        ? Activation::Gelu
                                                     : read_activation(config, "act_fn", name);
  a.solu_blocks = read_size(config, "solu_blocks", 1);
  if (a.solu_blocks > 1 &&
      (a.d_mlp % a.solu_blocks != 0 || a.activation != Activation::Solu || gated))
    throw config.invalid("solu_blocks", "a divisor of d_mlp, with SoLU and no gate");
  if (gated && a.mlp_norm) throw config.unsupported("gated_mlp", "solu_ln only without a gate");
}

void account_for_other_settings(JsonReader& config) {
  if (config.integer("residua_format", kFormatVersion) > kFormatVersion) {
    throw Error(config.source(), "it was written by a newer Residua", "Update Residua to open it");
  }
  // TransformerLens moves the norms of these by their name alone.
  if (config.text("original_architecture", "").starts_with("Olmo")) {
    throw config.unsupported("original_architecture");
  }
  config.require_off({"num_experts", "post_embedding_ln", "clip_qkv", "use_logn_attn",
                      "use_dynamic_ntk_rope", "use_yarn_rope", "use_attention_sinks",
                      "rotary_base_local", "load_in_4bit", "quantization_method"});
  // Hooks, bookkeeping, and the details of features that are off.
  config.ignore({"architecture",
                 "attn_types",
                 "window_size",
                 "rotary_dim",
                 "rotary_base",
                 "rotary_adjacent_pairs",
                 "rotary_scaling_factor",
                 "use_NTK_by_parts_rope",
                 "NTK_by_parts_factor",
                 "NTK_by_parts_low_freq_factor",
                 "NTK_by_parts_high_freq_factor",
                 "NTK_original_ctx_len",
                 "yarn_factor",
                 "yarn_attention_factor",
                 "yarn_beta_fast",
                 "yarn_beta_slow",
                 "yarn_truncate",
                 "yarn_original_max_position_embeddings",
                 "yarn_global_attn_only",
                 "use_attn_result",
                 "use_split_qkv_input",
                 "use_attn_in",
                 "use_hook_mlp_in",
                 "use_hook_tokens",
                 "ungroup_grouped_query_attention",
                 "uses_rms_norm",
                 "layer_norm_folding",
                 "tie_word_embeddings",
                 "tokenizer_prepends_bos",
                 "model_name",
                 "n_params",
                 "n_devices",
                 "device",
                 "seed",
                 "from_checkpoint",
                 "checkpoint_index",
                 "checkpoint_label_type",
                 "checkpoint_value",
                 "trust_remote_code",
                 "train_seq_length"});
}

Blueprint read(JsonReader& config) {
  const Architecture a = read_lens_architecture(config);
  const bool has_gains = !config.text(norm_key(config), "").ends_with("Pre");
  return {a, [a, has_gains](Importer& file) { return Reader(file, a, has_gains).read(); }};
}

void infer_sizes(const TensorMap& tensors, Json& config) {
  // -1 is how TransformerLens leaves a size to be worked out.
  for (const char* key : {"n_heads", "d_vocab", "d_vocab_out"}) {
    if (config.value(key, Json()) == -1) config.erase(key);
  }
  infer(config, "n_layers", count_layers(tensors, "blocks"));
  infer_size(config, "d_vocab", tensors, "embed.W_E", 0);
  infer_size(config, "d_model", tensors, "embed.W_E", 1);
  infer_size(config, "d_vocab_out", tensors, "unembed.W_U", 1);
  infer_size(config, "n_ctx", tensors, "pos_embed.W_pos", 0);
  infer_size(config, "n_heads", tensors, "blocks.0.attn.W_Q", 0);
  infer_size(config, "d_head", tensors, "blocks.0.attn.W_Q", 2);
  infer_size(config, "n_key_value_heads", tensors, "blocks.0.attn._W_K", 0);
  infer_size(config, "d_mlp", tensors, "blocks.0.mlp.W_in", 1);
}

std::vector<Question> infer_config(const TensorMap& tensors, Json& config) {
  infer_sizes(tensors, config);
  const auto has = [&](const char* name) {
    return tensors.contains(std::string("blocks.0.") + name);
  };
  infer(config, "attn_only", !has("mlp.W_in"));
  if (has("mlp.W_gate")) infer(config, "gated_mlp", true);
  if (has("attn.q_norm.w")) infer(config, "use_qk_norm", true);
  if (has("ln1_post.w")) infer(config, "use_normalization_before_and_after", true);
  if (has("mlp.ln.w")) infer(config, "act_fn", "solu_ln");
  const bool final_bias = tensors.contains("ln_final.b");
  if (tensors.contains("ln_final.w") && !config.contains("normalization") &&
      !config.contains("normalization_type")) {
    config["normalization_type"] = has("ln1.b") || final_bias ? "LN" : "RMS";
    if (has("ln1.b") && !final_bias) infer(config, "final_rms", true);
  }

  const bool has_positions = tensors.contains("pos_embed.W_pos");
  if (!has_positions) {
    infer(config, "positional_embedding_type", "rotary");
    infer_size(config, "rotary_dim", tensors, "blocks.0.attn.rotary_sin", 1);
  }
  return lens_questions(config, has_positions);
}

}  // namespace

Architecture read_lens_architecture(JsonReader& config) {
  account_for_other_settings(config);
  Architecture a{.family = "TransformerLens"};
  a.n_layers = read_layer_count(config, "n_layers");
  a.d_model = read_size(config, "d_model");
  a.d_head = read_size(config, "d_head", a.n_layers == 0 ? std::optional(a.d_model) : std::nullopt);
  a.n_heads = read_size(config, "n_heads", a.d_model / a.d_head, kMaxHeads);
  a.n_kv_heads = read_kv_heads(config, "n_key_value_heads", a);
  a.d_vocab = read_size(config, "d_vocab");
  a.d_vocab_out = read_size(config, "d_vocab_out", a.d_vocab);
  a.n_ctx = read_size(config, "n_ctx");
  read_norms(config, a);
  read_positions(config, a);
  read_attention(config, a);
  read_mlp(config, a);
  return a;
}

std::vector<Question> lens_questions(const Json& config, bool has_position_embeddings) {
  std::vector<Question> questions;
  if (!config.contains("normalization")) {
    questions.push_back({"normalization_type", "Norms", {R"("LNPre")", R"("RMSPre")", "null"}});
  }
  if (config.value("attn_only", Json()) != true) {
    questions.push_back(activation_question("act_fn", ""));
    questions.back().choices.insert(questions.back().choices.end(), {R"("solu_ln")", R"("solu")"});
    questions.push_back(
        {"parallel_attn_mlp", "Attention and MLP in parallel", {"false", "true"}, "false"});
  }
  if (has_position_embeddings) {
    questions.push_back({"positional_embedding_type",
                         "Positions",
                         {R"("standard")", R"("shortformer")"},
                         R"("standard")"});
  } else {
    questions.push_back(context_question("n_ctx"));
    questions.push_back({"rotary_base", "Rotary base", {}, "10000"});
    questions.push_back(
        {"rotary_adjacent_pairs", "Rotary pairs are adjacent", {"false", "true"}, "false"});
  }
  questions.push_back(epsilon_question("eps", "1e-5"));
  questions.push_back({"use_attn_scale", "Scores divided by √d_head", {"true", "false"}, "true"});
  return questions;
}

std::vector<Assumption> lens_assumptions() {
  return {{"attention_dir", "attention is causal, not bidirectional"},
          {"use_local_attn", "no layer has a local window"},
          {"attn_scale", "scores have no scale of their own"},
          {"scale_attn_by_inverse_layer_idx", "scores are not divided by the layer's number"},
          {"attn_scores_soft_cap", "scores have no soft cap"},
          {"output_logits_soft_cap", "logits have no soft cap"}};
}

Family transformer_lens() {
  return {{}, "model.", "embed.W_E", infer_config, read, lens_assumptions()};
}

}  // namespace residua::families
