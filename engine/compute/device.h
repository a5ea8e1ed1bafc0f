#pragma once

#include <memory>

#include "engine/compute/backend.h"

namespace residua {

enum class Device { Auto, Cpu, Cuda };

/// `threads` of zero means every core. A device that is asked for by name is never swapped for
/// another: if it cannot be used, this throws.
std::shared_ptr<Backend> open_device(Device device, int threads = 0);

}  // namespace residua
