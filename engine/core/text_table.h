#pragma once

#include <string>
#include <vector>

namespace residua {

/// A table that is ready to read: the same cells for a terminal, a page and a PDF.
struct TextTable {
  std::string title;
  std::vector<std::vector<std::string>> rows;  ///< The first is the header.
  std::string note;
};

/// With its columns aligned, for a terminal.
std::string to_text(const TextTable& table);

}  // namespace residua
