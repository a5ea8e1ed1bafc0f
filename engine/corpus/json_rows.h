#pragma once

#include "engine/corpus/row_reader.h"

namespace residua {

/// JSON Lines; or one list, which is streamed; or one object that holds the rows; or several
/// indented objects in turn.
std::unique_ptr<RowReader> read_json_rows(LineReader& lines, const RowOptions& options = {});

}  // namespace residua
