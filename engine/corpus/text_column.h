#pragma once

#include "engine/corpus/row_reader.h"

namespace residua {

/// What is done with a corpus's rows.
struct RowSink {
  std::string column;  ///< The text's, with dots for a nested one. If empty, it is found.
  /// Returns whether to go on.
  std::function<bool(const std::string& text)> text;
  std::function<void(const std::string& place, const std::string& why)> bad_row;
  std::function<void(const std::string&)> note;
};

/// Gives each row's text. The column is the one that is named, else one with a usual name, else the
/// longest; the choice and the columns that are not read are noted. A list of chat turns is one
/// text.
void read_text_column(DataFile& file, const fs::path& path, const RowSink& sink);

}  // namespace residua
