#pragma once

#include <functional>

#include "engine/core/json.h"
#include "engine/corpus/line_reader.h"

namespace residua {

/// The values of a JSON Lines file, each with its line, while `use` returns true. A file that is
/// one JSON list is read too, and its items are numbered as lines.
void for_each_json_row(LineReader& lines, const fs::path& path,
                       const std::function<bool(const Json&, Index line)>& use,
                       const std::function<void(Index line, const std::string& why)>& bad_row);

}  // namespace residua
