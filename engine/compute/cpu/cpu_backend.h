#pragma once

#include <memory>

#include "engine/compute/backend.h"

namespace residua::cpu {

/// It works in float32 unless the processor has instructions for `wanted`.
std::shared_ptr<Backend> make_backend(int threads, Precision wanted = Precision::Float32);

}  // namespace residua::cpu
