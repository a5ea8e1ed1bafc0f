#pragma once

#include <array>

#include "engine/checkpoint/weight_files.h"

/// LoRA adapters, as PEFT saves them.
namespace residua {

inline constexpr const char* kAdapterConfig = "adapter_config.json";
/// Best first.
inline constexpr std::array kAdapterWeightNames{"adapter_model.safetensors", "adapter_model.bin"};

/// The adapter's weights file, if the folder has one and its config.
std::optional<fs::path> find_adapter(const fs::path& folder);

/// The model that the adapter was trained on, as a path or a hub id.
std::string base_model_of(const fs::path& adapter);

struct Adapter {
  explicit Adapter(const fs::path& weights_file);

  /// Puts the tensors that the adapter saves whole in place of the model's. Returns the size of the
  /// vocabulary, if it has an embedding of its own.
  std::optional<Index> replace_whole_tensors(TensorMap& model);
  /// Has each adapted matrix merged, in float32, when it is read. Returns the adapter's tensors
  /// that are no part of the language model. See `Blueprint` for `has_conv1d`.
  TensorMap merge_into(TensorMap& model, bool has_conv1d) const;

  WeightFiles files;  ///< The config is one of them, since it decides the scale.
};

}  // namespace residua
