#include "engine/corpus/json_rows.h"

#include <nlohmann/json.hpp>

#include "engine/core/strings.h"

namespace residua {
namespace {

// One list cannot be streamed.
Json read_list(std::string text, LineReader& lines, const fs::path& path) {
  while (const auto line = lines.next()) {
    text += *line;
    if (std::ssize(text) <= kMaxJsonBytes) continue;
    throw Error(path, "it is one JSON list of more than " + byte_size(kMaxJsonBytes),
                "Save it as JSON Lines, with a row on each line");
  }
  return parse_json(text, path);
}

}  // namespace

void for_each_json_row(LineReader& lines, const fs::path& path,
                       const std::function<bool(const Json&, Index)>& use,
                       const std::function<void(Index, const std::string&)>& bad_row) {
  bool first = true;
  for (Index number = 1; const auto line = lines.next(); ++number) {
    if (trimmed(*line).empty()) continue;
    if (std::exchange(first, false) && trimmed(*line).starts_with('[')) {
      Index item = 0;
      for (const Json& row : read_list(*line, lines, path)) {
        if (!use(row, ++item)) return;
      }
      return;
    }
    Json row;
    try {
      row = parse_json(*line, path);
    } catch (const Error&) {
      bad_row(number, "it is not one JSON value");
      continue;
    }
    if (!use(row, number)) return;
  }
}

}  // namespace residua
