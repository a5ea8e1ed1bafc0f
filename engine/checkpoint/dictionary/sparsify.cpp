// sparsify's folder: cfg.json and sae.safetensors. It is named after the module that it reads.

#include <nlohmann/json.hpp>

#include "engine/checkpoint/dictionary/coder_reader.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

// A run of several seeds has a folder for each, inside the module's.
fs::path module_folder(const fs::path& folder) {
  const fs::path own = (fs::absolute(folder) / "").lexically_normal().parent_path();
  return own.filename().string().starts_with("seed") ? own.parent_path() : own;
}

// Only the command-line trainer records it, in the run's config.
std::string model_of_run(const fs::path& module) {
  const fs::path path = module.parent_path() / "config.json";
  const Json run = is_file(path) ? read_json_object(path) : Json::object();
  return run.contains("model") && run["model"].is_string() ? run["model"].get<std::string>() : "";
}

}  // namespace

void read_sparsify(CoderReader& reader) {
  const fs::path path = reader.folder() / "cfg.json";
  const Json config = read_json_object(path);
  const JsonReader settings = JsonReader::of_dictionary(config, path);
  CoderFile& file = reader.file;
  const std::string activation = settings.text("activation", "topk");
  if (activation != "topk" && activation != "groupmax")
    throw reader.other_kind("a dictionary with the activation '" + excerpt(activation) + "'");
  file.sparsity = activation == "topk" ? Sparsity::TopK : Sparsity::GroupMax;
  file.k = settings.integer_in("k", 1, kMaxFeatures);
  file.encoder = reader.take("encoder.weight", 2).transposed();
  file.encoder_bias = reader.take("encoder.bias", 1);
  file.decoder = reader.take("W_dec", 2);
  file.decoder_bias = reader.take("b_dec", 1);
  const bool skips = settings.flag("skip_connection", false);
  if (skips) file.skip = reader.take("W_skip", 2).transposed();
  file.subtracts_bias = !settings.flag("transcode", false);
  // Before the key was added, a transcoder could be told only by its skip connection.
  const bool is_transcoder = settings.flag("transcode", skips);

  const fs::path module = module_folder(reader.folder());
  const std::string name =
      reader.request().site.empty() ? module.filename().string() : reader.request().site;
  file.model_name = model_of_run(module);
  try {
    reader.set_sites(is_transcoder ? module.filename().string() + ".input" : name,
                     is_transcoder ? module.filename().string() : "");
  } catch (const Error& error) {
    if (!reader.request().site.empty() && !is_transcoder) throw;
    throw Error(error.problem() + " sparsify names a folder after the module that it reads",
                "Check that it is for this model, and that the folder still has its name, such as "
                "layers.3 or layers.3.mlp");
  }
  settings.ignore({"d_in", "num_latents", "expansion_factor", "normalize_decoder", "multi_topk"});
  for (const std::string& key : settings.unread()) settings.require_off({key.c_str()});
}

}  // namespace residua
