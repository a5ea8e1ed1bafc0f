#pragma once

#include <string>
#include <vector>

#include "engine/core/json.h"

namespace residua {

/// A table that is ready to read: the same cells for a terminal, a page and a PDF.
struct TextTable {
  std::string title;
  std::vector<std::vector<std::string>> rows;  ///< The first is the header.
  std::string note;
};

/// For a terminal, with columns of numbers aligned on the right.
std::string to_text(const TextTable& table);

/// A result for a terminal: a line for each plain value, and a table for each list.
std::string to_tables(const Json& result);
/// A list of objects, with a column for each of `keys`. By default names come first, and the long
/// lists last.
TextTable table_of(const std::string& title, const Json& list, std::vector<std::string> keys = {});

}  // namespace residua
