#pragma once

#include "engine/compute/backend.h"
#include "engine/compute/cuda/stream.h"

namespace residua::cuda {

/// `card` counts the visible cards from 0. `threads` are the host's, for reading weights.
std::unique_ptr<Backend> make_backend(Precision precision, int threads, const Limits& limits = {},
                                      int card = 0);

}  // namespace residua::cuda
