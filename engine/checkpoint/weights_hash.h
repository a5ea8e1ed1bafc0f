#pragma once

#include <string>

#include "engine/checkpoint/weight_files.h"
#include "engine/core/task.h"

namespace residua {

/// The SHA-256 of the weights file; for shards, that of their hashes, a line each in name order.
/// A file of the hub's cache is named by its hash. Others are hashed once, and remembered by path,
/// size and time.
std::string weights_hash(const WeightFiles& weights, const Task& task);

}  // namespace residua
