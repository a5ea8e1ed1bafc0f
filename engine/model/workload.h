#pragma once

#include "engine/compute/device.h"
#include "engine/model/architecture.h"

namespace residua {

/// About how many bytes a forward pass over this many tokens needs, if it keeps nothing.
Index pass_bytes(const Architecture& architecture, Index tokens);

/// Throws, before any work is done, if the backend has less than `bytes` free. `work` begins the
/// message: "Scoring the edges of a row of 900 tokens".
void require_memory(const Backend& backend, Index bytes, const std::string& work,
                    const std::string& remedy);

/// For looking at prompts: the weights, and a traced run of up to 1,024 tokens.
Workload prompt_workload(const Architecture& architecture, Index weight_bytes);

}  // namespace residua
