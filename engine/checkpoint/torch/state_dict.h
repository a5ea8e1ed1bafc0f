#pragma once

#include <map>
#include <string>

#include "engine/checkpoint/torch/pickle.h"

namespace residua::torch {

struct StateDict {
  /// Objects by parameter name. They are not yet known to be tensors.
  std::map<std::string, const Value*> entries;
  /// TransformerLens's or nanoGPT's config, as JSON, if one was saved with the weights.
  std::string config;
  /// The keys of other weights beside these, such as an averaged copy.
  std::vector<std::string> other_sets;
};

/// Finds the model's weights in whatever was saved: a state dict, a training checkpoint that holds
/// one, or a whole module. A `prefix` such as "ema." chooses the set under that key, whose names
/// then begin with it.
StateDict find_state_dict(const Value& root, const std::string& source, const std::string& prefix);

}  // namespace residua::torch
