#pragma once

#include "engine/compute/backend.h"
#include "engine/compute/cuda/stream.h"

namespace residua::cuda {

/// On the first visible card. `threads` are the host's, for reading weights.
std::unique_ptr<Backend> make_backend(Precision precision, int threads, const Limits& limits = {});

}  // namespace residua::cuda
