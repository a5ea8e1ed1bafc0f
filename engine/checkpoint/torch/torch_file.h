#pragma once

#include <string>

#include "engine/checkpoint/stored_tensor.h"

namespace residua::torch {

struct TorchFile {
  TensorMap tensors;
  std::string config;                   ///< JSON, if a config was saved with them.
  std::vector<std::string> other_sets;  ///< See `StateDict`.
};

bool looks_like_torch_file(std::string_view bytes);

/// What `torch.save` writes, in either container. The tensors point into `bytes`.
/// For `prefix`, see `find_state_dict`.
TorchFile parse_torch_file(std::string_view bytes, const std::string& source,
                           const std::string& prefix = {});

}  // namespace residua::torch
