#pragma once

#include "engine/corpus/row_reader.h"

namespace residua {

/// Moves the rows out of the one object that a JSON file holds, and says where they were found.
/// They may be its longest list, its columns as pandas writes them, or its values. Nothing if the
/// object is itself a row.
std::optional<Json> take_nested_rows(Json& whole, const RowOptions& options);

}  // namespace residua
