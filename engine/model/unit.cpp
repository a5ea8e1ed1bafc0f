#include "engine/model/unit.h"

#include <fmt/core.h>

namespace residua {

std::string Unit::name() const { return fmt::format("{}.{}", layer, index); }

}  // namespace residua
