// Gemma Scope's JumpReLU dictionaries. The first release has no config, so its path says where one
// reads the model. The second has a config.json.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/dictionary/coder_reader.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr Index kGemmaScopeContext = 1024;

struct GemmaScopePath {
  std::vector<std::string> repository;  // the words of its name
  std::optional<Index> layer;
  bool is_embedding = false;

  explicit GemmaScopePath(const fs::path& folder) {
    for (const fs::path& part : fs::absolute(folder).lexically_normal()) {
      const std::string name = part;
      if (name.find("gemma-scope") != name.npos) repository = split_list(name, "-");
      if (name.starts_with("layer_")) layer = parse_index(name.substr(6));
      is_embedding = is_embedding || (name == "embedding" && !repository.empty());
    }
  }

  bool names(const char* word) const { return std::ranges::count(repository, word) > 0; }
  std::string hook(const char* name) const {
    return layer ? fmt::format("blocks.{}.{}", *layer, name) : "";
  }
};

void read_gemma_scope_tensors(CoderReader& reader, const char* encoder, const char* decoder) {
  CoderFile& file = reader.file;
  file.sparsity = Sparsity::JumpRelu;
  file.has_start_token = true;
  file.context = kGemmaScopeContext;
  file.encoder = reader.take(encoder, 2);
  file.decoder = reader.take(decoder, 2);
  file.encoder_bias = reader.take("b_enc", 1);
  file.decoder_bias = reader.take("b_dec", 1);
  file.threshold = reader.take("threshold", 1);
}

}  // namespace

void read_gemma_scope(CoderReader& reader) {
  read_gemma_scope_tensors(reader, "W_enc", "W_dec");
  const GemmaScopePath path(reader.folder());
  if (path.names("transcoders") && path.layer)
    return reader.set_sites(path.hook("ln2.hook_normalized"), path.hook("hook_mlp_out"));
  reader.set_sites(path.is_embedding   ? "hook_embed"
                   : path.names("res") ? path.hook("hook_resid_post")
                   : path.names("mlp") ? path.hook("hook_mlp_out")
                   : path.names("att") ? path.hook("attn.hook_z")
                                       : "",
                   "");
}

void read_gemma_scope_2(CoderReader& reader) {
  const auto decoder = reader.file.weights.tensors.find("w_dec");
  if (decoder != reader.file.weights.tensors.end() && decoder->second.shape.size() == 3)
    throw reader.other_kind("a cross-layer transcoder");
  read_gemma_scope_tensors(reader, "w_enc", "w_dec");
  reader.file.skip = reader.take_if_there("affine_skip_connection", 2);

  const fs::path path = reader.folder() / "config.json";
  const Json config = read_json_object(path);
  const JsonReader settings = JsonReader::of_dictionary(config, path);
  if (const std::string kind = settings.text("architecture"); kind != "jump_relu")
    throw reader.other_kind("a dictionary of the architecture '" + excerpt(kind) + "'");
  if (settings.flag("affine_connection", reader.file.skip.has_value()) !=
      reader.file.skip.has_value())
    throw settings.invalid("affine_connection", "true only if the weights have a skip connection");
  reader.file.model_name = settings.text("model_name", "");
  const std::string input = settings.text("hf_hook_point_in", "");
  const std::string output = settings.text("hf_hook_point_out", "");
  reader.set_sites(input, output == input ? "" : output);
  settings.ignore({"width", "l0", "type"});
  for (const std::string& key : settings.unread()) settings.require_off({key.c_str()});
}

}  // namespace residua
