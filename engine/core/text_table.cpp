#include "engine/core/text_table.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr std::size_t kListedInCell = 6;

std::string cell_of(const Json& value) {
  if (value.is_null() || (value.is_number_float() && std::isnan(value.get<double>()))) return "–";
  if (value.is_number_float()) return fmt::format("{:.5g}", value.get<double>());
  if (value.is_string()) return printable(value.get<std::string>());
  if (value.is_object())
    return value.contains("text") ? "'" + cell_of(value["text"]) + "'" : to_text(value);
  if (!value.is_array()) return to_text(value);
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < std::min(value.size(), kListedInCell); ++i)
    parts.push_back(cell_of(value[i]));
  return "[" + join(parts, " ") + (value.size() > kListedInCell ? " …]" : "]");
}

}  // namespace

std::string to_text(const TextTable& table) {
  const auto width_of = [](const std::string& cell) {
    return static_cast<std::size_t>(
        std::ranges::count_if(printable(cell), [](char c) { return (c & 0xC0) != 0x80; }));
  };
  std::vector<std::size_t> widths(table.rows.at(0).size());
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string out = table.title.empty() ? "" : table.title + "\n";
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      out += "  " + printable(row[i]);
      if (i + 1 < row.size()) out.append(widths[i] - width_of(row[i]), ' ');
    }
    out += '\n';
  }
  return out + (table.note.empty() ? "" : printable(table.note) + "\n");
}

TextTable table_of(const std::string& title, const Json& list, std::vector<std::string> keys) {
  const Json first = list.empty() || !keys.empty() ? Json::object() : list[0];
  for (const auto kind : {&Json::is_string, &Json::is_primitive, &Json::is_structured}) {
    for (const auto& item : first.items()) {
      if ((item.value().*kind)() && std::ranges::count(keys, item.key()) == 0)
        keys.push_back(item.key());
    }
  }
  TextTable table{title, {keys}};
  for (const Json& entry : list) {
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const std::string& key : keys) {
      const std::string cell = cell_of(entry.value(key, Json()));
      row.push_back(key == "text" ? "'" + cell + "'" : cell);
    }
  }
  return table;
}

std::string to_tables(const Json& result) {
  std::string values;
  std::string tables;
  for (const auto& item : result.items()) {
    const Json& value = item.value();
    if (!value.is_array() || value.empty()) {
      values += item.key() + ": " + cell_of(value) + "\n";
    } else if (value[0].is_object()) {
      tables += "\n" + to_text(table_of(item.key(), value));
    } else {
      tables += "\n" + item.key() + "\n";
      for (const Json& entry : value) tables += "  " + cell_of(entry) + "\n";
    }
  }
  return values.empty() ? tables.substr(1) : values + tables;
}

}  // namespace residua
