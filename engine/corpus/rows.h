#pragma once

#include <functional>

#include "engine/corpus/line_reader.h"

namespace residua {

/// What is done with a file of rows.
struct RowSink {
  std::string column;  ///< The text's. If empty, it is found.
  /// Returns whether to go on.
  std::function<bool(const std::string& text)> text;
  std::function<void(Index line, const std::string& why)> bad_row;
  std::function<void(const std::string&)> note;
};

/// Each line is an object with a text field, or a string.
void read_json_lines(LineReader& lines, const fs::path& path, const RowSink& sink);

/// CSV or TSV, with commas, semicolons, tabs or bars. Titles and blank rows above the header are
/// passed over.
void read_table(LineReader& lines, const fs::path& path, const RowSink& sink);

}  // namespace residua
