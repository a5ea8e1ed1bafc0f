#include "engine/corpus/named_rows.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "engine/corpus/json_rows.h"
#include "engine/corpus/table_reader.h"

namespace residua {
namespace {

std::string origin_of(const fs::path& path, Index line) {
  return fmt::format("{}, line {}", path.string(), line);
}

std::optional<Index> find_column(const Fields& names, const WantedColumn& wanted) {
  const auto plain = [](const std::string& name) {
    return replace_all(replace_all(ascii_lower(trimmed(name)), " ", "_"), "-", "_");
  };
  for (const std::string& name : wanted.names) {
    const auto found = std::ranges::find(names, name, plain);
    if (found != names.end()) return found - names.begin();
  }
  return std::nullopt;
}

Fields pick(const Fields& names, const Fields& fields, const std::vector<WantedColumn>& columns,
            const std::string& origin) {
  Fields picked;
  for (const WantedColumn& wanted : columns) {
    const auto column = find_column(names, wanted);
    picked.push_back(column && *column < std::ssize(fields) ? fields[*column] : "");
    if (!wanted.required || !picked.back().empty()) continue;
    throw Error(
        origin, "it has nothing under '" + wanted.names.front() + "'",
        column ? "Fill it in, or remove the row" : "Its columns are " + excerpt(join(names, ", ")));
  }
  return picked;
}

}  // namespace

void read_named_rows(const fs::path& path, const std::vector<WantedColumn>& columns,
                     const std::function<void(const Fields&, const std::string&)>& use) {
  LineReader lines(path);
  const auto refuse = [&](Index line, const std::string& why) {
    throw Error(origin_of(path, line), why, "Mend the row, or remove it");
  };
  if (row_format_of(path) == RowFormat::JsonLines) {
    const auto take = [&](const Json& row, Index line) {
      if (!row.is_object()) refuse(line, "it is not a JSON object");
      Fields names;
      Fields fields;
      for (const auto& item : row.items()) {
        const Json& value = item.value();
        names.push_back(item.key());
        fields.push_back(value.is_string()           ? value.get<std::string>()
                         : value.is_number_integer() ? to_text(value)
                                                     : "");
      }
      use(pick(names, fields, columns, origin_of(path, line)), origin_of(path, line));
      return true;
    };
    for_each_json_row(lines, path, take, refuse);
    return;
  }
  TableReader table(lines, path, [&](const Fields& names) {
    return find_column(names, columns.front()).has_value();
  });
  while (const auto record = table.next()) {
    if (const auto why = table.fault_in(*record)) refuse(record->line, *why);
    const std::string origin = origin_of(path, record->line);
    use(pick(table.header().fields, record->fields, columns, origin), origin);
  }
}

}  // namespace residua
