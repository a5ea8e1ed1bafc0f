#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/checkpoint/families/family.h"

namespace residua {

/// A config and a set of tensors, understood together.
struct ModelConfig {
  families::Blueprint blueprint;
  std::string tensor_prefix;
  std::optional<Index> start_token;
  std::vector<std::string> ignored_settings;  ///< Unknown, and unlikely to matter.
};

/// Throws for a model that no tensors could make usable: an encoder, a quantised model, an unknown
/// family. Called before any weights are downloaded.
void check_model_kind(const Json& config, const std::string& source);

/// What `config` leaves out is taken from the tensors' shapes, and what they cannot settle throws
/// `MissingSettings`. Only a `whole` config, as a library writes it, may lean on that library's
/// defaults.
ModelConfig read_model_config(Json config, const std::string& source, const TensorMap& tensors,
                              bool whole = true);

}  // namespace residua
