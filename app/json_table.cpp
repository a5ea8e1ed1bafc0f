#include "app/json_table.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"

namespace residua::app {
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

std::string table_of(const Json& list) {
  std::vector<std::vector<std::string>> rows(1);
  std::vector<std::string> keys;
  // Names first, and the long lists last.
  for (const auto kind : {&Json::is_string, &Json::is_primitive, &Json::is_structured}) {
    for (const auto& item : list[0].items()) {
      if ((item.value().*kind)() && std::ranges::count(keys, item.key()) == 0)
        keys.push_back(item.key());
    }
  }
  rows[0] = keys;
  for (const Json& entry : list) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const std::string& key : keys)
      row.push_back(key == "text" ? "'" + cell_of(entry[key]) + "'" : cell_of(entry[key]));
  }
  std::vector<std::size_t> widths(keys.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < keys.size(); ++i)
      widths[i] = std::max(widths[i], row[i].size());
  }
  std::string out;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < keys.size(); ++i) out += fmt::format("  {:<{}}", row[i], widths[i]);
    out += '\n';
  }
  return out;
}

}  // namespace

std::string to_tables(const Json& result) {
  std::string values;
  std::string tables;
  for (const auto& item : result.items()) {
    const Json& value = item.value();
    if (!value.is_array() || value.empty()) {
      values += item.key() + ": " + cell_of(value) + "\n";
      continue;
    }
    tables += "\n" + item.key() + "\n";
    if (value[0].is_object()) {
      tables += table_of(value);
    } else {
      for (const Json& entry : value) tables += "  " + cell_of(entry) + "\n";
    }
  }
  return values.empty() ? tables.substr(1) : values + tables;
}

}  // namespace residua::app
