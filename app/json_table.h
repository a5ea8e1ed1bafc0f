#pragma once

#include "engine/core/json.h"

namespace residua::app {

/// A result for a terminal: a line for each plain value, and a table for each list.
std::string to_tables(const Json& result);

}  // namespace residua::app
