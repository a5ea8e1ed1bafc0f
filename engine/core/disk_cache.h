#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/core/types.h"

namespace residua {

/// What `compute` gives, from the user's cache folder if it has been computed under this key
/// before. The cache only saves time: an entry that is damaged, or cannot be written, is computed
/// again. Past `RESIDUA_CACHE_MB` (500; 0 turns it off), the entries that were used longest ago go.
std::vector<float> cached(const std::string& key,
                          const std::function<std::vector<float>()>& compute);

}  // namespace residua
