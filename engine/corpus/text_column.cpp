#include "engine/corpus/text_column.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <span>

#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr std::size_t kSampledRows = 200;
constexpr Index kSampledText = 4'000'000;
constexpr std::size_t kMostNamed = 1000;
constexpr int kDeepestColumn = 3;

// Best first.
Fields usual_names() {
  return {"text",     "messages", "conversations", "conversation", "content", "document", "body",
          "sentence", "prompt",   "article",       "review",       "story",   "code"};
}

// A text; or a list of texts, chat turns or parts of a turn, with a blank line between them.
std::optional<std::string> text_in(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  std::vector<std::string> parts;
  for (auto item = value.begin(); value.is_array() && item != value.end(); ++item) {
    std::optional<std::string> part = item->is_object() ? std::nullopt : text_in(*item);
    for (const char* key : {"content", "value", "text"}) {
      if (!part && item->contains(key)) part = text_in(item->at(key));
    }
    if (part) parts.push_back(std::move(*part));
  }
  return parts.empty() ? std::nullopt : std::optional(join(parts, "\n\n"));
}

// What the sampled rows have in one column.
struct Column {
  Fields keys;  // from the row down
  Index bytes = 0;
  bool has_text = false;
  bool has_lists = false;
  bool has_written_lists = false;
  bool has_prose = false;  // a space, or a script that needs none
};

using Columns = std::map<std::string, Column>;

void survey(const Json& value, const Fields& keys, Columns& columns) {
  if (value.is_object() && std::ssize(keys) < kDeepestColumn) {
    for (const auto& item : value.items()) {
      Fields deeper = keys;
      deeper.push_back(item.key());
      survey(item.value(), deeper, columns);
    }
    return;
  }
  const std::optional<std::string> text = text_in(value);
  if (keys.empty()) return;
  // The keys of the objects in a list are columns too, as SQuAD's paragraphs.context is.
  if (!text && value.is_array() && !value.empty() && value[0].is_object() &&
      std::ssize(keys) < kDeepestColumn) {
    for (const Json& item : value) survey(item, keys, columns);
    return;
  }
  Column& column = columns[join(keys, ".")];
  column.keys = keys;
  if (!text) return;
  column.bytes += std::ssize(*text);
  column.has_text = true;
  column.has_written_lists = column.has_written_lists || is_written_out(*text);
  column.has_lists = column.has_lists || value.is_array();
  column.has_prose = column.has_prose || std::ranges::any_of(trimmed(*text), [](char c) {
                       return c == ' ' || (c & 0x80) != 0;
                     });
}

Columns::const_iterator find_column(const Columns& columns, const std::string& name) {
  if (const auto exact = columns.find(name); exact != columns.end()) return exact;
  return std::ranges::find(columns, plain_name(name),
                           [](const auto& entry) { return plain_name(entry.first); });
}

// Empty if there is no text in any.
std::string choose_column(const Columns& columns, const fs::path& path, const RowSink& sink) {
  if (!sink.column.empty()) {
    if (const auto named = find_column(columns, sink.column); named != columns.end())
      return named->first;
    Fields names;
    for (const auto& [name, column] : columns) names.push_back(name);
    throw Error(path, "it has no text column '" + excerpt(sink.column) + "'",
                "Its columns are " + printable(join(names, ", ")).substr(0, 300));
  }
  const auto longest = std::ranges::max_element(columns, {}, [](const auto& entry) {
    return std::pair(entry.second.has_text, entry.second.bytes);
  });
  if (!longest->second.has_text) return {};
  auto chosen = columns.end();
  for (const std::string& name : usual_names()) {
    const auto found = find_column(columns, name);
    if (chosen == columns.end() && found != columns.end() && found->second.has_text) chosen = found;
  }
  if (chosen == columns.end()) {
    chosen = longest;
    sink.note("no column is called 'text', so the longest, " + quoted_list({chosen->first}) +
              ", is read");
  } else if (plain_name(chosen->first) != "text") {
    sink.note("no column of text is called 'text', so " + quoted_list({chosen->first}) +
              " is read");
  }
  Fields doubts;
  if (!chosen->second.has_prose && columns.size() > 1)
    doubts.emplace_back("it holds only single words, ids or numbers");
  if (longest->second.bytes > 3 * chosen->second.bytes)
    doubts.push_back(quoted_list({longest->first}) + " is far longer");
  if (!doubts.empty())
    sink.note(quoted_list({chosen->first}) + " may be the wrong column: " + join(doubts, ", and ") +
              ". Choose another with --column");
  if (chosen == longest && std::ranges::count(chosen->first, ' ') >= 3)
    sink.note("that column's name looks like a row of text. If the file has no header, add one");
  return chosen->first;
}

std::optional<std::string> text_under(const Json& value, std::span<const std::string> keys) {
  if (keys.empty()) return text_in(value);
  if (value.contains(keys[0])) return text_under(value[keys[0]], keys.subspan(1));
  Json parts = Json::array();
  for (auto item = value.begin(); value.is_array() && item != value.end(); ++item) {
    if (auto part = text_under(*item, keys)) parts.push_back(std::move(*part));
  }
  return text_in(parts);
}

}  // namespace

void read_text_column(DataFile& file, const fs::path& path, const RowSink& sink) {
  const Fields wanted = sink.column.empty() ? usual_names() : Fields{plain_name(sink.column)};
  const auto knows = [&](const Fields& names) {
    return std::ranges::find_first_of(names, wanted, {}, plain_name) != names.end();
  };
  const std::unique_ptr<RowReader> rows = file.rows({.knows_names = knows, .note = sink.note});
  std::deque<DataRow> sample;
  Columns columns;
  for (Index bytes = 0; sample.size() < kSampledRows && bytes < kSampledText;) {
    std::optional<DataRow> row = rows->next();
    if (!row) break;
    survey(row->value, {}, columns);
    bytes += std::ssize(to_text(row->value));
    sample.push_back(std::move(*row));
  }
  const std::string name = columns.empty() ? "" : choose_column(columns, path, sink);
  const Column column = name.empty() ? Column{} : columns[name];
  if (column.has_lists) {
    sink.note("the turns under " + quoted_list({name}) +
              " are joined by blank lines, with no roles and no chat template");
  }
  if (column.has_written_lists) {
    sink.note("lists or objects are written out as text under " + quoted_list({name}) +
              ", and are read with their brackets and quotes. JSON Lines and Parquet keep them as "
              "they are");
  }
  if (columns.empty() && !sample.empty() && sample[0].value.is_array())
    sink.note(
        "the turns of each row are joined by blank lines, with no roles and no chat template");
  if (!name.empty()) rows->keep_only(column.keys[0]);

  std::set<std::string> others;
  for (const auto& [each, other] : columns) {
    if (each != name)
      others.insert(name.empty() || other.keys[0] != column.keys[0] ? other.keys[0] : each);
  }
  const auto take = [&](const DataRow& row) {
    for (const std::string& key : keys_in(row.value)) {
      if (others.size() < kMostNamed && (name.empty() || key != column.keys[0])) others.insert(key);
    }
    // A row that is no object has no columns, and is its own text.
    const auto keys = std::span(column.keys).first(row.value.is_object() ? column.keys.size() : 0);
    const auto text = row.fault.empty() ? text_under(row.value, keys) : std::nullopt;
    if (text) return sink.text(*text);
    sink.bad_row(row.place, !row.fault.empty() ? row.fault
                            : name.empty()     ? "it has no text"
                                               : "it has no text under " + quoted_list({name}));
    return true;
  };
  bool goes_on = std::ranges::all_of(sample, take);
  sample.clear();
  for (std::optional<DataRow> row; goes_on && (row = rows->next());) goes_on = take(*row);
  if (!others.empty())
    sink.note("columns not read: " + quoted_list({others.begin(), others.end()}));
}

}  // namespace residua
