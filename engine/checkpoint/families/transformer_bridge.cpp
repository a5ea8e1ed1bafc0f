// TransformerLens 4, whose models wrap either one of its own or one of transformers.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/families/family.h"
#include "engine/checkpoint/families/rotary.h"
#include "engine/core/strings.h"

namespace residua::families {
namespace {

constexpr const char* kNative = "TransformerLensNative";
constexpr const char* kWrappedGpt2 = "GPT2LMHeadModel";
constexpr std::array kWrapped{kNative, kWrappedGpt2, "GPTNeoXForCausalLM", "LlamaForCausalLM"};
constexpr const char* kBridgeMarker = "blocks.0.attn.q.weight";

// A bridge changes only the names of these families' weights, or folds their norms' gains.
constexpr std::array kLaidOutAsLlama{"llama", "mistral", "qwen2", "qwen3", "smollm3"};
constexpr auto kLlamaNames =
    std::to_array<std::pair<const char*, const char*>>({{".embed.", ".embed_tokens."},
                                                        {".blocks.", ".layers."},
                                                        {".attn.", ".self_attn."},
                                                        {".q.", ".q_proj."},
                                                        {".k.", ".k_proj."},
                                                        {".v.", ".v_proj."},
                                                        {".o.", ".o_proj."},
                                                        {".gate.", ".gate_proj."},
                                                        {".in.", ".up_proj."},
                                                        {".out.", ".down_proj."},
                                                        {".ln1.", ".input_layernorm."},
                                                        {".ln2.", ".post_attention_layernorm."},
                                                        {".ln_final.", ".norm."},
                                                        {".unembed.weight", ".lm_head.weight"}});

// A missing bias is zero. A wrapped GPT-2 keeps its own layout in all but queries, keys and values.
Weights import_bridge(Importer& file, const Architecture& a, bool has_gains, bool conv1d) {
  const Index d = a.d_model;
  const auto if_there = [&](const std::string& name, Index size) {
    return file.has(name) ? file.vector(name, size) : Weight{};
  };
  const auto linear = [&](const std::string& name, Index in, Index out, bool in_first = false) {
    return Linear{in_first ? file.matrix(name + ".weight", in, out)
                           : file.matrix(name + ".weight", out, in).transposed(),
                  if_there(name + ".bias", out)};
  };
  const auto norm = [&](const std::string& name, Index size) {
    return Norm{has_gains ? file.vector(name + ".weight", size) : if_there(name + ".weight", size),
                if_there(name + ".bias", size)};
  };
  Weights w;
  w.embed = file.matrix("embed.weight", a.d_vocab, d);
  if (a.positions != Positions::Rotary) w.pos_embed = file.matrix("pos_embed.weight", a.n_ctx, d);
  for (Index n = 0; n < a.n_layers; ++n) {
    const std::string block = fmt::format("blocks.{}.", n);
    LayerWeights& layer = w.layers.emplace_back();
    layer.ln1 = norm(block + "ln1", d);
    layer.q = linear(block + "attn.q", d, a.n_heads * a.d_head);
    layer.k = linear(block + "attn.k", d, a.n_kv_heads * a.d_head);
    layer.v = linear(block + "attn.v", d, a.n_kv_heads * a.d_head);
    layer.o = linear(block + "attn.o", a.n_heads * a.d_head, d, conv1d);
    if (a.mlp == MlpKind::None) continue;
    layer.ln2 = norm(block + "ln2", d);
    if (a.mlp == MlpKind::Gated) layer.mlp_gate = linear(block + "mlp.gate", d, a.d_mlp);
    layer.mlp_in = linear(block + "mlp.in", d, a.d_mlp, conv1d);
    if (a.mlp_norm) layer.mlp_ln = file.layer_norm(block + "mlp.ln", a.d_mlp);
    layer.mlp_out = linear(block + "mlp.out", a.d_mlp, d, conv1d);
  }
  w.ln_final = norm("ln_final", d);
  w.unembed = linear("unembed", d, a.d_vocab_out);
  return w;
}

// Its own models pass over these settings, so a file that has one on cannot mean what it says.
void read_native(JsonReader& config, Architecture& a) {
  config.require_off({"use_local_attn", "parallel_attn_mlp", "scale_attn_by_inverse_layer_idx",
                      "use_NTK_by_parts_rope"});
  if (!config.flag("use_attn_scale", true)) throw config.unsupported("use_attn_scale");
  if (a.norm == NormKind::None) config.require_off({"final_rms"});
  for (LayerAttention& layer : a.attention)
    layer.rotary.adjacent_pairs = a.positions == Positions::Rotary;
}

Blueprint read_bridge(JsonReader& config) {
  const std::string wrapped = config.text("architecture");
  if (std::ranges::count(kWrapped, wrapped) == 0) {
    throw Error(config.source(),
                fmt::format("it is TransformerLens 4's wrapping of a {}, whose config leaves out "
                            "some of that model's settings",
                            wrapped),
                "Give that model's own config.json with --config");
  }
  config.require_off({"use_qk_norm", "use_normalization_before_and_after", "rmsnorm_uses_offset"});
  Architecture a = read_lens_architecture(config);
  if (wrapped == kNative) {
    read_native(config, a);
  } else if (config.has("rope_parameters")) {
    set_rotary(a, read_rotary(config, {}, a));
  }
  // These are copied from the wrapped model's config, and repeat TransformerLens's own keys.
  config.ignore({"split_attention_weights", "use_parallel_residual", "intermediate_size",
                 "attention_bias", "mlp_bias", "hidden_act", "default_padding_side"});
  const bool has_gains =
      a.norm != NormKind::None && !config.text("normalization_type", "").ends_with("Pre");
  const bool conv1d = wrapped == kWrappedGpt2;
  return {a, [a, has_gains, conv1d](Importer& file) {
            return import_bridge(file, a, has_gains, conv1d);
          }};
}

std::vector<Question> infer_bridge(const TensorMap& tensors, Json& config) {
  const auto has = [&](const std::string& name) { return tensors.contains("blocks.0." + name); };
  for (const char* key : {"n_heads", "d_vocab", "d_vocab_out"}) {
    if (config.value(key, Json()) == -1) config.erase(key);
  }
  infer(config, "n_layers", count_layers(tensors, "blocks"));
  infer_size(config, "d_vocab", tensors, "embed.weight", 0);
  infer_size(config, "d_model", tensors, "embed.weight", 1);
  infer_size(config, "d_vocab_out", tensors, "unembed.weight", 0);
  infer_size(config, "n_ctx", tensors, "pos_embed.weight", 0);
  infer_size(config, "d_mlp", tensors, "blocks.0.mlp.in.bias", 0);
  infer_size(config, "d_mlp", tensors, "blocks.0.mlp.in.weight", 0);
  infer(config, "attn_only", !has("mlp.in.weight"));
  if (has("mlp.gate.weight")) infer(config, "gated_mlp", true);
  if (has("mlp.ln.weight")) infer(config, "act_fn", "solu_ln");
  if (has("ln1.weight")) infer(config, "normalization_type", has("ln1.bias") ? "LN" : "RMS");
  if (has("ln1.bias") && !tensors.contains("ln_final.bias")) infer(config, "final_rms", true);
  Json rows = Json::object();
  infer_size(rows, "q", tensors, "blocks.0.attn.q.weight", 0);
  infer_size(rows, "k", tensors, "blocks.0.attn.k.weight", 0);
  if (const Json heads = config.value("n_heads", Json());
      rows.size() == 2 && heads.is_number_integer() && heads >= 1 && heads <= rows["q"]) {
    const Index d_head = rows["q"].get<Index>() / heads.get<Index>();
    infer(config, "d_head", d_head);
    infer(config, "n_key_value_heads", rows["k"].get<Index>() / d_head);
  }
  const bool has_positions = tensors.contains("pos_embed.weight");
  if (!has_positions) infer(config, "positional_embedding_type", "rotary");

  std::vector<Question> questions = lens_questions(config, has_positions);
  std::erase_if(questions,
                [](const Question& each) { return each.key == "rotary_adjacent_pairs"; });
  if (!has_positions)
    questions.push_back({"rotary_dim", "Dimensions of a head that turn", {}, "null"});
  questions.push_back(heads_question("n_heads"));
  Question& wrapped = questions.emplace_back(Question{"architecture", "The model inside"});
  for (const char* each : kWrapped) wrapped.choices.push_back(fmt::format(R"("{}")", each));
  return questions;
}

}  // namespace

void restore_wrapped_names(TensorMap& tensors, const Json& config, const std::string& source) {
  const Json type = config.value("model_type", Json());
  if (!tensors.contains(kBridgeMarker) || !type.is_string()) return;
  if (std::ranges::count(kLaidOutAsLlama, type.get<std::string>()) == 0) {
    throw Error(
        source,
        "these are the weights of a TransformerLens 4 bridge, and the config is that of "
        "transformers' " +
            excerpt(type.get<std::string>()),
        R"(Save a GPT-2 or GPT-NeoX bridge as {"model": model.state_dict(), "cfg": model.cfg}. )"
        "For Gemma, Phi-3 and OLMo, open the checkpoint that the bridge was made from");
  }
  TensorMap renamed;
  for (auto& [name, tensor] : tensors) {
    std::string own = "." + name;
    for (const auto& [from, to] : kLlamaNames) own = replace_all(own, from, to);
    renamed.emplace(own.substr(1), std::move(tensor));
  }
  tensors = std::move(renamed);
}

Family transformer_bridge() {
  return {{}, "model.", kBridgeMarker, infer_bridge, read_bridge, lens_assumptions()};
}

}  // namespace residua::families
