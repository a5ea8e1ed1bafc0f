// SAELens's folder: cfg.json and sae_weights.safetensors. From version 6 on, what describes the
// model is under "metadata". Before that, all keys are flat, among those of the training run.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/dictionary/coder_reader.h"
#include "engine/core/strings.h"
#include "engine/model/folding.h"

namespace residua {
namespace {

// Both were renamed before version 6.
std::string text_by_either(const JsonReader& settings, const char* key, const char* older) {
  return settings.text(key, settings.text(older, ""));
}

void refuse_unread_settings(const JsonReader& settings) {
  for (const std::string& key : settings.unread()) {
    if (settings.has(key)) throw settings.unsupported(key);
  }
}

// Those of TransformerLens's `from_pretrained` that change what a hook holds.
void apply_processing(CoderReader& reader, const JsonReader& settings) {
  const bool folds_norms = settings.flag("fold_ln", false);
  const bool centres = settings.flag("center_writing_weights", false);
  const bool folds_values = settings.flag("fold_value_biases", false);
  settings.require_off({"refactor_factored_attn_matrices"});
  settings.ignore({"center_unembed", "dtype", "torch_dtype", "device", "device_map", "n_devices",
                   "n_ctx", "trust_remote_code", "attn_implementation", "revision",
                   "checkpoint_index", "checkpoint_value", "default_prepend_bos",
                   "default_padding_side", "move_to_device", "first_n_layers", "cache_dir"});
  refuse_unread_settings(settings);
  const Architecture& a = reader.architecture();
  for (Tap* tap : {&reader.file.input, &reader.file.output}) {
    SiteKind& kind = tap->site.kind;
    tap->centred = centres && centres_writes(a) && is_in_stream_basis(kind);
    tap->with_gain = tap->with_gain && !folds_norms;
    if (folds_norms && kind == SiteKind::MlpPost && a.mlp_norm) kind = SiteKind::MlpLnNormalized;
    if (folds_norms && kind == SiteKind::UnembedIn) kind = SiteKind::FinalNormalized;
    if (folds_values && kind == SiteKind::V) throw settings.unsupported("fold_value_biases");
    if (folds_values && kind == SiteKind::Z)
      tap->value_bias = folds_norms ? Tap::ValueBias::RemovedWithNormBias : Tap::ValueBias::Removed;
  }
}

// Whether its trainer loaded the model with `from_pretrained`, and not
// `from_pretrained_no_processing`. The first configs name no version, and call the hook a hook
// point.
bool processed_by_default(const JsonReader& about) {
  const std::vector<Index> first_without{3, 19, 2};
  std::vector<Index> version;
  for (const std::string& part : split_list(about.text("sae_lens_training_version", ""), "."))
    version.push_back(parse_index(part).value_or(INT64_MAX));
  return version.empty() ? about.has("hook_point") : version < first_without;
}

void read_sae_lens_sites(CoderReader& reader, const JsonReader& about, bool is_transcoder) {
  CoderFile& file = reader.file;
  const Architecture& a = reader.architecture();
  file.model_name = about.text("model_name", "");
  file.model_hash = about.text("residua_weights_hash", "");
  if (const Index left = about.integer("residua_steps_left", 0); left > 0)
    file.notes.push_back("The dictionary's training has " + counted(left, "step") +
                         " left. Its features will change if it is resumed, and will then need a "
                         "new scan and new labels.");
  file.has_start_token = about.flag("prepend_bos", true);
  file.context = about.optional_integer("context_size", 1, Index{1} << 40).value_or(0);
  reader.set_sites(text_by_either(about, "hook_name", "hook_point"),
                   is_transcoder ? about.text("hook_name_out") : "");
  for (const char* key : {"hook_head_index", "hook_point_head_index"}) {
    if (!about.has(key)) continue;
    const std::vector<Index> shape = site_shape(a, file.input.site, 1);
    if (is_transcoder || shape.size() != 3) throw about.unsupported(key);
    file.input.head = file.output.head = about.integer_in(key, 0, shape[1] - 1);
  }
  if (about.has("hook_head_index_out")) throw about.unsupported("hook_head_index_out");

  const JsonReader given = about.section_or_empty("model_from_pretrained_kwargs");
  if (!processed_by_default(about)) return apply_processing(reader, given);
  Json settings{{"fold_ln", true}, {"center_writing_weights", true}, {"fold_value_biases", true}};
  settings.update(given.json());
  apply_processing(reader, JsonReader::of_dictionary(settings, about.source()));
  file.notes.emplace_back(
      "The dictionary is from a SAELens before 3.19.2, which loaded models with TransformerLens's "
      "centring and folding, so the model is read in that way.");
}

void read_sae_lens_scaling(CoderReader& reader, const JsonReader& settings) {
  constexpr const char* kKey = "normalize_activations";
  constexpr const char* kUnfolded = "expected_average_only_in";
  const Json* given = settings.find(kKey);
  const std::string kind = given != nullptr && given->is_boolean()
                               ? (settings.flag(kKey) ? kUnfolded : "none")
                               : settings.text(kKey, "none");
  if (kind == "layer_norm") {
    reader.file.scaling = TokenScaling::LayerNorm;
  } else if (kind == "constant_norm_rescale") {
    reader.file.scaling = TokenScaling::FixedLength;
  } else if (kind == kUnfolded && !reader.request().scale) {
    throw Error(settings.source(),
                fmt::format("'{}' is {}, and the factor that it used is not in the folder", kKey,
                            kUnfolded),
                "Give --dictionary-scale its norm_scaling_factor from SAELens's list of pretrained "
                "SAEs, or 1 if the weights already hold it");
  } else if (kind != "none" && kind != kUnfolded) {
    throw settings.unsupported(kKey, "none, layer_norm and constant_norm_rescale");
  }
}

// Old files may hold a factor for each feature, which was only ever changed by fine-tuning.
void drop_factors_of_one(CoderReader& reader) {
  for (const char* name : {"scaling_factor", "finetuning_scaling_factor"}) {
    const CoderFile::Part factors = reader.take_if_there(name, 1);
    if (!factors) continue;
    std::vector<float> values(factors->dtype == "F32" ? factors->size() : 0);
    factors->copy_to(reinterpret_cast<char*>(values.data()), 0, std::ssize(values));
    if (std::ranges::count(values, 1) != factors->size())
      throw reader.other_kind(fmt::format("a dictionary with a fine-tuned '{}'", name));
  }
}

void read_sae_lens_sparsity(CoderReader& reader, const JsonReader& settings,
                            const std::string& kind, const std::string& architecture) {
  constexpr const char* kRescales = "rescale_acts_by_decoder_norm";
  CoderFile& file = reader.file;
  const std::string activation = text_by_either(settings, "activation_fn", "activation_fn_str");
  const JsonReader arguments = settings.section_or_empty("activation_fn_kwargs");
  if (!activation.empty() && activation != "relu" && activation != "topk")
    throw reader.other_kind("a dictionary with the activation '" + excerpt(activation) + "'");
  if (kind == "topk" || (kind == "standard" && activation == "topk")) {
    file.sparsity = Sparsity::TopK;
    file.k = (arguments.has("k") ? arguments : settings).integer_in("k", 1, kMaxFeatures);
    file.rescales = settings.flag(kRescales, false);
  } else if (activation == "topk") {
    throw reader.other_kind("a " + excerpt(architecture) + " dictionary with a TopK activation");
  } else if (kind == "gated") {
    file.sparsity = Sparsity::Gated;
    file.gate_bias = reader.take("b_gate", 1);
    file.magnitude_bias = reader.take("b_mag", 1);
    file.magnitude_log_gain = reader.take("r_mag", 1);
    // Some versions also saved a bias that a gated autoencoder never adds.
    reader.take_if_there("b_enc", 1);
    return;
  } else if (kind == "jumprelu") {
    file.sparsity = Sparsity::JumpRelu;
    file.threshold_is_log = file.weights.tensors.contains("log_threshold");
    file.threshold = reader.take(file.threshold_is_log ? "log_threshold" : "threshold", 1);
  } else if (kind == "batchtopk" || kind == "matryoshka_batchtopk") {
    file.sparsity = Sparsity::JumpRelu;
    file.threshold = reader.take("topk_threshold", 0);
    file.rescales = settings.flag(kRescales, true);
    settings.ignore({"k"});
  } else if (kind != "standard") {
    throw reader.other_kind("a dictionary of the architecture '" + excerpt(architecture) + "'");
  }
  file.encoder_bias = reader.take("b_enc", 1);
}

// These shape a training run, and have no part in what a trained dictionary computes.
void ignore_training_settings(const JsonReader& settings) {
  settings.ignore({"decoder_init_norm", "lp_norm", "use_sparse_activations", "topk_threshold_lr"});
  for (const std::string& key : settings.keys()) {
    if (key.ends_with("_coefficient") || key.ends_with("_warm_up_steps") ||
        key.starts_with("jumprelu_") || key.find("matryoshka") != key.npos)
      settings.ignore({key.c_str()});
  }
}

}  // namespace

void read_sae_lens(CoderReader& reader) {
  const fs::path path = reader.folder() / "cfg.json";
  const Json config = read_json_object(path);
  const JsonReader settings = JsonReader::of_dictionary(config, path);
  const std::optional<JsonReader> metadata = settings.section("metadata");
  CoderFile& file = reader.file;

  const std::string architecture = settings.text("architecture", "standard");
  const bool is_transcoder = architecture.ends_with("transcoder");
  std::string kind = architecture;
  for (const char* ending : {"transcoder", "skip_", "_"}) {
    if (is_transcoder && kind.ends_with(ending)) kind.erase(kind.rfind(ending));
  }
  read_sae_lens_sparsity(reader, settings, kind.empty() ? "standard" : kind, architecture);
  read_sae_lens_sites(reader, metadata.value_or(settings), is_transcoder);
  read_sae_lens_scaling(reader, settings);
  file.subtracts_bias = settings.flag("apply_b_dec_to_input", true) && !is_transcoder;
  file.encoder = reader.take("W_enc", 2);
  file.decoder = reader.take("W_dec", 2);
  file.decoder_bias = reader.take("b_dec", 1);
  if (architecture.ends_with("skip_transcoder")) file.skip = reader.take("W_skip", 2).transposed();
  drop_factors_of_one(reader);
  for (const auto& [key, size] : {std::pair("d_in", file.encoder.shape[0]),
                                  {"d_sae", file.features()},
                                  {"d_out", file.decoder.shape[1]}}) {
    if (settings.integer(key, size) != size)
      throw settings.invalid(key, grouped(size) + ", as in the weights");
  }
  if (!metadata) return;
  settings.place_among("reshape_activations", {"none", "hook_z"});
  settings.ignore({"dtype", "device"});
  ignore_training_settings(settings);
  refuse_unread_settings(settings);
}

}  // namespace residua
