#include "tests/fuzz/targets.h"

#include <nlohmann/json.hpp>

#include "engine/checkpoint/model_config.h"
#include "engine/checkpoint/safetensors.h"
#include "engine/checkpoint/torch/torch_file.h"
#include "engine/core/error.h"
#include "engine/text/tokenizer.h"

namespace residua::test {
namespace {

// As far as opening goes, short of allocating the weights.
void import(const Json& config, const TensorMap& tensors) {
  const ModelConfig model = read_model_config(config, "fuzz", tensors);
  WeightLoader measure;
  Importer importer(tensors, "fuzz", model.tensor_prefix, measure);
  model.blueprint.import(importer);
  importer.finish();
}

void read_weights(std::string_view bytes) {
  const torch::TorchFile file = torch::looks_like_torch_file(bytes)
                                    ? torch::parse_torch_file(bytes, "fuzz")
                                    : torch::TorchFile{parse_safetensors(bytes, "fuzz")};
  for (const auto& [name, tensor] : file.tensors) {
    if (!tensor.needs.empty() || tensor.size() == 0 || tensor.width() == 0) continue;
    const Index count = std::min<Index>(tensor.size(), 64);
    std::string copy(count * tensor.width(), '\0');
    tensor.copy_to(copy.data(), 0, count);
    tensor.copy_to(copy.data(), tensor.size() - count, count);
  }
  import(file.config.empty() ? Json::object() : parse_json(file.config, "fuzz"), file.tensors);
}

// A config.json, a NUL, and the weights that it describes.
void read_config(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\0'), bytes.size());
  const Json config = parse_json(bytes.substr(0, end), "fuzz");
  if (!config.is_object()) throw Error("The config is not an object", "");
  import(config, parse_safetensors(bytes.substr(std::min(end + 1, bytes.size())), "fuzz"));
}

// A tokenizer.json, a NUL, and a text.
void read_tokenizer(std::string_view bytes) {
  const std::size_t end = std::min(bytes.find('\0'), bytes.size());
  const Tokenizer tokenizer(parse_json(bytes.substr(0, end), "fuzz"), "fuzz");
  const std::string_view text = bytes.substr(end);
  for (const Token& token : tokenizer.encode(text)) {
    expect(token.id >= 0 && token.id < tokenizer.size(), "ids are in the vocabulary");
    expect(token.range.begin <= token.range.end && token.range.end <= text.size(),
           "offsets are in the text");
  }
}

}  // namespace

bool exercise(std::string_view reader, std::string_view bytes) {
  FuzzTargets all = file_targets();
  all.insert({{"weights", read_weights}, {"config", read_config}, {"tokenizer", read_tokenizer}});
  try {
    all.at(std::string(reader))(bytes);
  } catch (const Error&) {
    return false;
  }
  return true;
}

}  // namespace residua::test
