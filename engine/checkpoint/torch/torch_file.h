#pragma once

#include <string>

#include "engine/checkpoint/stored_tensor.h"

namespace residua::torch {

struct TorchFile {
  TensorMap tensors;
  std::string config;  ///< JSON, if a config was saved with them.
};

bool looks_like_torch_file(std::string_view bytes);

/// What `torch.save` writes, in either container. The tensors point into `bytes`.
TorchFile parse_torch_file(std::string_view bytes, const std::string& source);

}  // namespace residua::torch
