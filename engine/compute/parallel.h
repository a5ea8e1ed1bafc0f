#pragma once

#include <functional>

#include "engine/core/types.h"

namespace residua {

/// Calls `body(i)` for each i below `count`, on up to `threads` threads; a loop inside another runs
/// on one. After an exception the remaining calls are skipped, and it is rethrown here.
void parallel_for(Index count, int threads, const std::function<void(Index)>& body);

}  // namespace residua
