#include "engine/checkpoint/weight_files.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/safetensors.h"
#include "engine/checkpoint/torch/torch_file.h"
#include "engine/core/foreign_files.h"
#include "engine/core/json_reader.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

void add_file(const fs::path& path, WeightFiles& weights) {
  const auto file = std::make_shared<const MappedFile>(path);
  const std::string_view bytes = file->bytes();
  TensorMap tensors;
  if (torch::looks_like_torch_file(bytes)) {
    torch::TorchFile parsed = torch::parse_torch_file(bytes, path, weights.prefix);
    weights.other_sets = std::move(parsed.other_sets);
    tensors = std::move(parsed.tensors);
    weights.config = std::move(parsed.config);
  } else if (looks_like_safetensors(bytes) && !bytes.starts_with("GGUF")) {
    tensors = parse_safetensors(bytes, path);
  } else {
    reject_foreign_file(bytes, path);
    throw Error(path, "this is neither a safetensors file nor a PyTorch checkpoint",
                "Choose a model's folder, or its .safetensors, .pth, .pt or .bin file");
  }
  for (auto& [name, tensor] : tensors) {
    if (!tensor.inflated) tensor.file = file;
  }
  weights.files.push_back(file);
  weights.tensors.merge(tensors);
  if (tensors.empty()) return;
  throw Error(path, fmt::format("'{}' is in another shard too", excerpt(tensors.begin()->first)),
              "Check that all the shards come from one save");
}

// Wrappers such as DataParallel and torch.compile put their own names in front.
void strip_wrapper_prefixes(TensorMap& tensors) {
  TensorMap stripped;
  for (auto& [name, tensor] : tensors) {
    std::string bare = replace_all(name, "_orig_mod.", "");
    while (bare.starts_with("module.")) bare.erase(0, bare.find('.') + 1);
    if (!stripped.try_emplace(bare, tensor).second) {
      throw Error(tensor.source, fmt::format("'{}' is saved twice", excerpt(bare)),
                  "Save one copy of the model");
    }
  }
  tensors = std::move(stripped);
}

// What a Trainer, Accelerate or PEFT saves beside a model's weights.
bool is_not_a_model(const std::string& name) {
  return std::ranges::any_of(std::array{"training_args.", "optimizer", "scheduler", "rng_state",
                                        "random_states", "scaler.", "adapter_model."},
                             [&](const char* start) { return name.starts_with(start); });
}

}  // namespace

bool is_shard_index(const fs::path& path) { return path.string().ends_with(".index.json"); }

bool has_weights_extension(const fs::path& path) {
  static const std::set<std::string> known{".safetensors", ".pth", ".pt", ".bin", ".ckpt", ".gguf"};
  return known.contains(ascii_lower(path.extension().string()));
}

bool is_untrained(const fs::path& path) { return path.stem().string().ends_with("init"); }

std::optional<std::string> choose_weights(const std::vector<std::string>& names,
                                          const std::string& source) {
  for (const char* usual : kUsualWeightNames) {
    if (std::ranges::count(names, usual) > 0) return usual;
  }
  std::vector<std::string> candidates;
  for (const std::string& name : names) {
    if (name.starts_with('.') || is_not_a_model(name)) continue;
    if (name.ends_with("final.pth")) return name;
    if (has_weights_extension(name)) candidates.push_back(name);
  }
  if (candidates.empty()) return std::nullopt;
  if (candidates.front().find("-of-0") != std::string::npos) {
    throw Error(source, "it has shards, but not the index that lists them",
                "Put model.safetensors.index.json or pytorch_model.bin.index.json beside them");
  }
  if (candidates.size() == 1) return candidates.front();
  throw Error(source, "it has several weight files: " + excerpt(join(candidates, ", ")),
              "Open the file that you want, rather than its folder");
}

std::vector<std::string> shard_names(const fs::path& index) {
  const Json document = read_json_object(index);
  JsonReader settings = JsonReader::of_model(document, index);
  const Json& map = settings.at("weight_map");
  const auto is_text = [](const Json& name) { return name.is_string(); };
  if (!map.is_object() || map.empty() || !std::all_of(map.begin(), map.end(), is_text)) {
    throw settings.invalid("weight_map", "a map from tensors to file names");
  }
  std::set<std::string> names;
  for (const Json& entry : map) {
    const auto& name = entry.get_ref<const std::string&>();
    if (!stays_inside(name)) {
      throw Error(index, fmt::format("it names '{}', outside the model's folder", excerpt(name)),
                  "Keep the shards beside their index");
    }
    names.insert(name);
  }
  if (std::ssize(names) > kMaxShards) {
    throw Error(index, "it names more than the limit of " + counted(kMaxShards, "shard"),
                "Save the model in larger shards");
  }
  return {names.begin(), names.end()};
}

WeightFiles open_weight_files(const fs::path& path, const std::string& prefix) {
  WeightFiles weights{.path = path, .prefix = prefix};
  if (!is_shard_index(path)) {
    add_file(path, weights);
  } else {
    for (const std::string& name : shard_names(path)) {
      if (!is_file(path.parent_path() / name)) {
        throw Error(path, fmt::format("the shard '{}' is missing", excerpt(name)),
                    "Download or copy it into the same folder");
      }
      add_file(path.parent_path() / name, weights);
    }
  }
  strip_wrapper_prefixes(weights.tensors);
  return weights;
}

}  // namespace residua
