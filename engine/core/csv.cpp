#include "engine/core/csv.h"

#include <cmath>

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua {

void CsvWriter::add(std::string_view text) {
  std::string cell = replace_all(escape_invalid_utf8(text), std::string_view("\0", 1), "\\x00");
  // Spreadsheets skip leading blanks. A leading apostrophe is escaped too, to keep this reversible.
  const auto first = cell.find_first_not_of(" \t\r\n");
  const bool formula =
      first != cell.npos && std::string_view("=+-@").find(cell[first]) != cell.npos;
  if (formula || cell.starts_with('\'')) cell.insert(0, "'");
  const bool quote = cell.find_first_of(",;\" \t\r\n") != cell.npos;
  add_cell(quote ? '"' + replace_all(cell, "\"", "\"\"") + '"' : cell);
}

void CsvWriter::add(float number) {
  add_cell(std::isfinite(number) ? fmt::format("{}", number) : "");
}

void CsvWriter::add(Index number) { add_cell(std::to_string(number)); }

void CsvWriter::end_row() {
  file_.write("\r\n");
  row_started_ = false;
}

void CsvWriter::add_cell(std::string_view cell) {
  if (row_started_) file_.write(",");
  file_.write(cell);
  row_started_ = true;
}

}  // namespace residua
