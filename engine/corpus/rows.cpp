#include "engine/corpus/rows.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/core/error.h"
#include "engine/core/json.h"
#include "engine/core/strings.h"
#include "engine/corpus/json_rows.h"
#include "engine/corpus/table_reader.h"

namespace residua {
namespace {

std::optional<Index> find_column(const Fields& names, const std::string& wanted) {
  const Fields usual{"text",   "content", "document", "body",  "sentence",
                     "prompt", "article", "review",   "story", "code"};
  for (const std::string& name : wanted.empty() ? usual : Fields{ascii_lower(trimmed(wanted))}) {
    const auto found = std::ranges::find(
        names, name, [](const std::string& each) { return ascii_lower(trimmed(each)); });
    if (found != names.end()) return found - names.begin();
  }
  return std::nullopt;
}

// By name; failing that, the one with the most text in `sizes`, and the choice is reported.
Index choose_column(const Fields& names, const std::vector<Index>& sizes, const fs::path& path,
                    const RowSink& sink) {
  if (const auto found = find_column(names, sink.column)) return *found;
  if (!sink.column.empty()) {
    throw Error(path, "it has no text column '" + excerpt(sink.column) + "'",
                "Its columns are " + printable(join(names, ", ")).substr(0, 300));
  }
  const Index longest = std::ranges::max_element(sizes) - sizes.begin();
  sink.note("no column is called 'text', so the longest, '" + excerpt(names[longest]) +
            "', is read");
  return longest;
}

// Returns whether to go on. `key` is settled by the first row that has any text.
bool take_json_row(const Json& row, Index number, std::optional<std::string>& key,
                   const fs::path& path, const RowSink& sink) {
  if (row.is_object() && !key) {
    Fields names;
    std::vector<Index> sizes;
    for (const auto& item : row.items()) {
      if (!item.value().is_string() && !find_column({item.key()}, sink.column)) continue;
      names.push_back(item.key());
      sizes.push_back(std::ssize(to_text(item.value())));
    }
    if (!names.empty()) key = names[choose_column(names, sizes, path, sink)];
  }
  const Json& text = key && row.contains(*key) ? row[*key] : row;
  if (text.is_string()) return sink.text(text.get_ref<const std::string&>());
  sink.bad_row(number, key ? "it has no text under '" + excerpt(*key) + "'" : "it has no text");
  return true;
}

}  // namespace

void read_json_lines(LineReader& lines, const fs::path& path, const RowSink& sink) {
  std::optional<std::string> key;
  const auto take = [&](const Json& row, Index line) {
    return take_json_row(row, line, key, path, sink);
  };
  for_each_json_row(lines, path, take, sink.bad_row);
}

void read_table(LineReader& lines, const fs::path& path, const RowSink& sink) {
  TableReader table(lines, path, [&](const Fields& names) {
    return find_column(names, sink.column).has_value();
  });
  const Record& header = table.header();
  if (header.fields.empty()) return;
  std::vector<Index> sizes(header.fields.size());
  for (const Record& record : table.sample()) {
    for (std::size_t i = 0; i < std::min(sizes.size(), record.fields.size()); ++i)
      sizes[i] += std::ssize(record.fields[i]);
  }
  const Index column = choose_column(header.fields, sizes, path, sink);
  if (table.has_title())
    sink.note(
        fmt::format("the header is on line {}, and what stands above it is left out", header.line));
  while (const auto record = table.next()) {
    if (const auto why = table.fault_in(*record, column)) {
      sink.bad_row(record->line, *why);
    } else if (!sink.text(record->fields[column])) {
      return;
    }
  }
}

}  // namespace residua
