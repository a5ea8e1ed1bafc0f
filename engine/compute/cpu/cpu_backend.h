#pragma once

#include <memory>

#include "engine/compute/backend.h"

namespace residua::cpu {

std::shared_ptr<Backend> make_backend(int threads);

}  // namespace residua::cpu
