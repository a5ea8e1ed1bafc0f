#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/llama_variants.h"
#include "engine/core/strings.h"

namespace residua::families {
namespace {

// One matrix, whose outputs are those of several in turn.
void import_fused(Importer& file, const std::string& name, Index in,
                  std::initializer_list<std::pair<Linear*, Index>> parts) {
  Index rows = 0;
  for (const auto& [linear, count] : parts) rows += count;
  const StoredTensor all = file.take(name + ".weight", {rows, in});
  Index first = 0;
  for (const auto& [linear, count] : parts) {
    linear->matrix = file.loader().matrix(all.rows(first, count)).transposed();
    first += count;
  }
}

void import_projections(Importer& file, const std::string& h, const Architecture& a,
                        const LlamaLayout& layout, LayerWeights& layer) {
  const Index d = a.d_model;
  const Index queries = a.n_heads * a.d_head;
  const Index keys = a.n_kv_heads * a.d_head;
  if (layout.fused) {
    import_fused(file, h + "self_attn.qkv_proj", d,
                 {{&layer.q, queries}, {&layer.k, keys}, {&layer.v, keys}});
    import_fused(file, h + "mlp.gate_up_proj", d,
                 {{&layer.mlp_gate, a.d_mlp}, {&layer.mlp_in, a.d_mlp}});
  } else {
    layer.q = file.linear(h + "self_attn.q_proj", d, queries, layout.qkv_bias);
    layer.k = file.linear(h + "self_attn.k_proj", d, keys, layout.qkv_bias);
    layer.v = file.linear(h + "self_attn.v_proj", d, keys, layout.qkv_bias);
    layer.mlp_gate = file.linear(h + "mlp.gate_proj", d, a.d_mlp, layout.mlp_bias);
    layer.mlp_in = file.linear(h + "mlp.up_proj", d, a.d_mlp, layout.mlp_bias);
  }
  layer.o = file.linear(h + "self_attn.o_proj", queries, d, layout.o_bias);
  layer.mlp_out = file.linear(h + "mlp.down_proj", a.d_mlp, d, layout.mlp_bias);
}

Weights import(Importer& file, const Architecture& a, const LlamaLayout& layout) {
  const Index d = a.d_model;
  const auto norm = [&](const std::string& name, Index size) {
    return Norm{file.vector(name + ".weight", size, layout.gain_offset)};
  };
  const auto head_norm = [&](const std::string& name, Index heads) {
    return norm(name, (a.qk_norm_spans_heads ? heads : 1) * a.d_head);
  };
  Weights w;
  file.skip({".inv_freq"});
  file.embeddings("embed_tokens.weight", "lm_head.weight", layout.tied, a, w);
  // A TransformerLens 4 bridge adds this, and training may have changed it.
  if (file.has("unembed.bias")) w.unembed.bias = file.vector("unembed.bias", a.d_vocab_out);
  for (Index n = 0; n < a.n_layers; ++n) {
    const std::string h = fmt::format("layers.{}.", n);
    LayerWeights& layer = w.layers.emplace_back();
    if (a.norm != NormKind::None) {
      layer.ln1 = norm(h + "input_layernorm", d);
      // Llama gives the second name to the norm on the MLP's input, and Gemma and OLMo to that on
      // attention's output.
      layer.ln2 = norm(
          h + (a.has_output_norms() ? "pre_feedforward_layernorm" : "post_attention_layernorm"), d);
    }
    import_projections(file, h, a, layout, layer);
    if (a.qk_norm) {
      layer.q_norm = head_norm(h + "self_attn.q_norm", a.n_heads);
      layer.k_norm = head_norm(h + "self_attn.k_norm", a.n_kv_heads);
    }
    if (a.has_output_norms()) {
      layer.ln1_post = norm(h + "post_attention_layernorm", d);
      layer.ln2_post = norm(h + "post_feedforward_layernorm", d);
    }
  }
  w.ln_final = norm("norm", d);
  return w;
}

Blueprint read(JsonReader& config) {
  const std::string type = config.text("model_type");
  const auto variant = std::ranges::find_if(
      llama_variants(), [&](const LlamaVariant& each) { return type == each.model_type; });
  if (variant == llama_variants().end()) throw config.unsupported("model_type");
  const bool gemma = type.starts_with("gemma");
  Architecture a{.family = variant->name,
                 .norm = NormKind::Rms,
                 .final_norm = NormKind::Rms,
                 .mlp = MlpKind::Gated};
  a.n_layers = read_layer_count(config, "num_hidden_layers");
  a.n_heads = read_size(config, "num_attention_heads", {}, kMaxHeads);
  a.n_kv_heads = read_kv_heads(config, "num_key_value_heads", a);
  a.d_model = read_size(config, "hidden_size");
  a.d_head = read_size(config, "head_dim", a.d_model / a.n_heads);
  a.d_mlp = read_size(config, "intermediate_size");
  a.d_vocab = a.d_vocab_out = read_size(config, "vocab_size");
  a.n_ctx = read_size(config, "max_position_embeddings",
                      type == "gemma3_text" ? std::optional<Index>(131072) : std::nullopt);
  a.activation = gemma ? read_activation(config, "hidden_activation", "gelu_pytorch_tanh")
                       : read_activation(config, "hidden_act", "silu");
  a.epsilon = read_epsilon(config, "rms_norm_eps", variant->epsilon);
  set_attention_scale(a);
  config.ignore({"pretraining_tp", "is_llama_config"});

  LlamaLayout layout{.tied = config.flag("tie_word_embeddings", variant->tied),
                     .mlp_bias = config.flag("mlp_bias", false)};
  layout.qkv_bias = layout.o_bias = config.flag("attention_bias", false);
  const Index configured = a.n_ctx;
  variant->read(config, a, layout);
  Blueprint made{a, [a, layout](Importer& file) { return import(file, a, layout); }};
  if (a.n_ctx < configured) {
    made.notes.push_back(fmt::format(
        "The context is {} positions, not {}: past that, LongRoPE would change every position.",
        grouped(a.n_ctx), grouped(configured)));
  }
  return made;
}

// Given the number of heads, or Gemma 3's norm of one, the projections' sizes settle the rest.
void infer_heads(const TensorMap& tensors, Json& config) {
  Json sizes = Json::object();
  infer_size(sizes, "queries", tensors, "layers.0.self_attn.o_proj.weight", 1);
  infer_size(sizes, "keys", tensors, "layers.0.self_attn.k_proj.weight", 0);
  infer_size(sizes, "fused", tensors, "layers.0.self_attn.qkv_proj.weight", 0);
  infer_size(sizes, "norm", tensors, "layers.0.self_attn.q_norm.weight", 0);
  const auto size = [&](const char* key) { return sizes.value(key, Index{0}); };
  const Index queries = size("queries");
  const Index keys = sizes.contains("fused") ? (size("fused") - queries) / 2 : size("keys");
  if (config["model_type"] == "gemma3_text" && size("norm") > 0)
    infer(config, "num_attention_heads", queries / size("norm"));
  const Json heads = config.value("num_attention_heads", Json());
  if (keys < 1 || !heads.is_number_integer() || heads < 1 || heads > queries) return;
  const Index d_head = queries / heads.get<Index>();
  infer(config, "head_dim", d_head);
  infer(config, "num_key_value_heads", keys / d_head);
}

std::vector<Question> infer_config(const TensorMap& tensors, Json& config) {
  const auto has = [&](const char* name) {
    return tensors.contains(std::string("layers.0.") + name);
  };
  const bool o_bias = has("self_attn.o_proj.bias");
  const bool q_norm = has("self_attn.q_norm.weight");
  infer(config, "model_type",
        has("pre_feedforward_layernorm.weight")    ? (q_norm ? "gemma3_text" : "gemma2")
        : has("post_feedforward_layernorm.weight") ? "olmo2"
        : has("self_attn.qkv_proj.weight")         ? "phi3"
        : q_norm                                   ? "qwen3"
        : has("self_attn.q_proj.bias") && !o_bias  ? "qwen2"
                                                   : "llama");
  infer(config, "num_hidden_layers", count_layers(tensors, "layers"));
  infer_size(config, "vocab_size", tensors, "embed_tokens.weight", 0);
  infer_size(config, "hidden_size", tensors, "embed_tokens.weight", 1);
  infer_size(config, "intermediate_size", tensors, "layers.0.mlp.down_proj.weight", 1);
  infer(config, "attention_bias", o_bias);
  infer(config, "mlp_bias", has("mlp.up_proj.bias"));
  infer_heads(tensors, config);

  const bool gemma2 = config["model_type"] == "gemma2";
  const bool gemma3 = config["model_type"] == "gemma3_text";
  std::vector<Question> questions{heads_question("num_attention_heads"),
                                  context_question("max_position_embeddings"),
                                  epsilon_question("rms_norm_eps", "1e-6"),
                                  {"rope_theta", "Rotary base", {}, gemma3 ? "1000000" : "10000"}};
  // The configs of the larger Gemma 3 models leave it out.
  if (gemma3) questions[1].usual = "131072";
  if (!tensors.contains("lm_head.weight")) {
    questions.push_back(
        {"tie_word_embeddings", "Unembedding tied to the embedding", {"true", "false"}, "true"});
  }
  if (!gemma2 && !gemma3) {
    questions.push_back(activation_question("hidden_act", R"("silu")"));
    return questions;
  }
  questions.insert(questions.end(),
                   {activation_question("hidden_activation", R"("gelu_new")"),
                    {"query_pre_attn_scalar", "Scores divided by the root of", {}, "256"}});
  if (gemma2) {
    questions.push_back({"attn_logit_softcapping", "Soft cap on scores", {}, "50"});
    questions.push_back({"final_logit_softcapping", "Soft cap on logits", {}, "30"});
  } else {
    questions.push_back({"rope_local_base_freq", "Rotary base of the sliding layers", {}, "10000"});
  }
  questions.push_back({"sliding_window", "Window of the sliding layers", {}, "4096"});
  return questions;
}

}  // namespace

Family llama() {
  Family family{{},
                "model.",
                "layers.0.mlp.down_proj.weight",
                infer_config,
                read,
                {{"rope_scaling", "rotary positions are not stretched"},
                 {"layer_types", "sliding windows, if any, are as is usual in that family"}}};
  for (const LlamaVariant& each : llama_variants())
    family.model_types.emplace_back(each.model_type);
  return family;
}

}  // namespace residua::families
