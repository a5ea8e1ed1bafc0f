#pragma once

#include "engine/compute/device.h"
#include "engine/model/architecture.h"

namespace residua {

/// About how many bytes a forward pass over this many tokens needs, if it keeps nothing.
Index pass_bytes(const Architecture& architecture, Index tokens);

/// For looking at prompts: the weights, and a traced run of up to 1,024 tokens.
Workload prompt_workload(const Architecture& architecture, Index weight_bytes);

}  // namespace residua
