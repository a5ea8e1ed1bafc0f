#include "engine/corpus/nested_rows.h"

#include <algorithm>
#include <map>

#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr int kDeepestList = 3;

bool holds_only(const Json& values, bool (*is)(const Json&)) {
  return values.is_structured() && !values.empty() && std::all_of(values.begin(), values.end(), is);
}

// A list of plain values, or an object of them by row number.
bool is_column(const Json& values) {
  return holds_only(values, [](const Json& each) { return each.is_primitive(); }) &&
         std::ranges::all_of(keys_in(values),
                             [](const std::string& key) { return parse_index(key).has_value(); });
}

std::optional<Json> rows_of_columns(Json& whole) {
  if (!holds_only(whole, is_column)) return std::nullopt;
  const std::size_t size = whole.front().size();
  if (std::any_of(whole.begin(), whole.end(),
                  [&](const Json& each) { return each.size() != size; }))
    return std::nullopt;
  std::map<Index, Json> by_number;
  for (const auto& column : whole.items()) {
    for (const auto& cell : column.value().items())
      by_number[parse_index(cell.key()).value_or(0)][column.key()] = std::move(cell.value());
  }
  Json rows = Json::array();
  for (auto& [number, row] : by_number) rows.push_back(std::move(row));
  return rows;
}

// What pandas writes with orient="split": the columns' names, and a list of values for each row.
std::optional<Json> rows_under_names(Json& whole) {
  if (!whole.contains("columns") || !whole.contains("data") || !is_column(whole["columns"]) ||
      !whole["columns"].is_array() ||
      !holds_only(whole["data"], [](const Json& each) { return each.is_array(); }))
    return std::nullopt;
  const Json& names = whole["columns"];
  for (const Json& values : whole["data"]) {
    if (values.size() != names.size()) return std::nullopt;
  }
  Json rows = Json::array();
  for (Json& values : whole["data"]) {
    Json& row = rows.emplace_back(Json::object());
    for (std::size_t i = 0; i < names.size(); ++i)
      row[names[i].is_string() ? names[i].get<std::string>() : to_text(names[i])] =
          std::move(values[i]);
  }
  return rows;
}

std::size_t bytes_of_text(const Json& value) {
  if (value.is_primitive())
    return value.is_string() ? value.get_ref<const std::string&>().size() : 0;
  std::size_t bytes = 0;
  for (const Json& each : value) bytes += bytes_of_text(each);
  return bytes;
}

struct ListOfRows {
  Json* rows = nullptr;
  std::string name;
  // A list whose rows have the wanted columns is best, and then the one with the most text.
  std::pair<bool, std::size_t> merit;
};

// `others` gets every name that leads no deeper.
void find_lists(Json& object, const std::string& prefix, int depth, const RowOptions& options,
                ListOfRows& best, Fields& others) {
  for (const auto& item : object.items()) {
    Json& value = item.value();
    const std::string name = prefix + item.key();
    if (value.is_object() && depth < kDeepestList) {
      find_lists(value, name + ".", depth + 1, options, best, others);
      continue;
    }
    others.push_back(name);
    if (!value.is_array() || value.empty() || !(value[0].is_object() || value[0].is_string()))
      continue;
    const ListOfRows own{
        &value, name, {options.knows_names(keys_in(value[0])), bytes_of_text(value)}};
    if (best.rows == nullptr || own.merit > best.merit) best = own;
  }
}

}  // namespace

std::optional<Json> take_nested_rows(Json& whole, const RowOptions& options) {
  if (std::optional<Json> rows = rows_of_columns(whole)) return rows;
  if (std::optional<Json> rows = rows_under_names(whole)) return rows;
  if (options.knows_names(keys_in(whole))) return std::nullopt;
  if (holds_only(whole, [](const Json& each) { return each.is_object(); }) &&
      options.knows_names(keys_in(whole.front()))) {
    options.note("each value of its one object is read as a row, in the order of their keys");
    Json rows = Json::array();
    for (Json& row : whole) rows.push_back(std::move(row));
    return rows;
  }
  ListOfRows best;
  Fields others;
  find_lists(whole, "", 1, options, best, others);
  if (best.rows == nullptr) return std::nullopt;
  std::erase(others, best.name);
  options.note("its rows are those under " + quoted_list({best.name}) +
               (others.empty() ? "" : ". Not read: " + quoted_list(others)));
  return std::move(*best.rows);
}

}  // namespace residua
