#include "engine/core/text_table.h"

#include <algorithm>

#include "engine/core/strings.h"

namespace residua {

std::string to_text(const TextTable& table) {
  const auto width_of = [](const std::string& cell) {
    return static_cast<std::size_t>(
        std::ranges::count_if(printable(cell), [](char c) { return (c & 0xC0) != 0x80; }));
  };
  std::vector<std::size_t> widths(table.rows.at(0).size());
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string out = table.title + "\n";
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      out += "  " + printable(row[i]);
      if (i + 1 < row.size()) out.append(widths[i] - width_of(row[i]), ' ');
    }
    out += '\n';
  }
  return out + (table.note.empty() ? "" : printable(table.note) + "\n");
}

}  // namespace residua
