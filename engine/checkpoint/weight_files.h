#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/checkpoint/stored_tensor.h"
#include "engine/core/mapped_file.h"

namespace residua {

constexpr Index kMaxShards = 1000;

/// What transformers names a model's weights or their index, best first.
inline constexpr std::array kUsualWeightNames{"model.safetensors", "model.safetensors.index.json",
                                              "pytorch_model.bin", "pytorch_model.bin.index.json"};

/// A model's tensors, mapped but not yet read.
struct WeightFiles {
  fs::path path;  ///< The one file, or the index of the shards.
  std::vector<std::shared_ptr<const MappedFile>> files;
  TensorMap tensors;
  std::string config;  ///< JSON, if the file carries its own config.
  /// The start of the names of the set of weights that was asked for; empty for the usual one.
  std::string prefix;
  std::vector<std::string> other_sets;  ///< The keys of a PyTorch file's sets that are not read.
};

bool is_shard_index(const fs::path& path);
bool has_weights_extension(const fs::path& path);
/// By its name, such as model_init.pth.
bool is_untrained(const fs::path& path);

/// Which of a folder's file names holds the weights. Throws if several could.
std::optional<std::string> choose_weights(const std::vector<std::string>& names,
                                          const std::string& source);

/// The files that an index names, each of which stays inside the index's folder.
std::vector<std::string> shard_names(const fs::path& index);

/// `path` is a safetensors or PyTorch file, told apart by content, or an index of shards.
WeightFiles open_weight_files(const fs::path& path, const std::string& prefix = {});

}  // namespace residua
