#pragma once

#include <cstdint>

namespace residua {

/// Sizes, offsets and positions. Signed, so that differences are safe.
using Index = std::int64_t;
using TokenId = std::int32_t;

constexpr Index ceil_div(Index value, Index divisor) { return (value + divisor - 1) / divisor; }

}  // namespace residua
