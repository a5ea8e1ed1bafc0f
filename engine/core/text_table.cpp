#include "engine/core/text_table.h"

#include <algorithm>

#include <fmt/format.h>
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
  std::vector<bool> numeric(widths.size(), true);
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], width_of(row[i]));
      if (&row != table.rows.data() && row[i] != "–" &&
          row[i].find_first_not_of("0123456789.-e") != std::string::npos)
        numeric[i] = false;
    }
  }
  std::string out = table.title.empty() ? "" : table.title + "\n";
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      out.append("  ").append(numeric[i] ? padding + printable(row[i])
                                         : printable(row[i]) + padding);
    }
    out.erase(out.find_last_not_of(' ') + 1) += '\n';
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
  // An error follows its value.
  if (const auto error = std::ranges::find(keys, "standard_error"),
      value = std::ranges::find(keys, "value");
      error < value && value != keys.end())
    std::rotate(error, error + 1, value + 1);
  TextTable table{title, {keys}};
  for (const Json& entry : list) {
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const std::string& key : keys) {
      const Json value = entry.value(key, Json());
      // Decimal points line up, except where that would leave a small number no digits.
      const bool fixed =
          value.is_number_float() && (value == 0 || std::abs(value.get<double>()) >= 1e-3);
      const std::string cell = fixed ? fmt::format("{:.4f}", value.get<double>()) : cell_of(value);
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
