#include "engine/corpus/rows.h"

#include <algorithm>
#include <deque>
#include <map>
#include <span>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/core/error.h"
#include "engine/core/json.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

using Fields = std::vector<std::string>;
constexpr std::size_t kSampledLines = 200;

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

struct Record {
  Fields fields;
  Index line = 0;
  bool closed = true;

  Index filled() const {
    return std::ranges::count_if(fields,
                                 [](const std::string& field) { return !trimmed(field).empty(); });
  }
};

// RFC 4180, where a quote inside a bare field is an ordinary character.
class RecordReader {
 public:
  /// Reads `sample`, and then `rest` if there is one.
  RecordReader(std::deque<std::string> sample, LineReader* rest, char separator)
      : sample_(std::move(sample)), rest_(rest), separator_(separator) {}

  /// Passes over blank rows.
  std::optional<Record> next() {
    while (auto line = next_line()) {
      Record record{{""}, line_};
      for (Index size = 0; line && (size += std::ssize(*line)) < LineReader::kMaxLineBytes;
           line = next_line()) {
        add(*line, record);
        if (record.closed) break;
      }
      if (record.filled() > 0) return record;
    }
    return std::nullopt;
  }

 private:
  std::optional<std::string> next_line() {
    ++line_;
    if (sample_.empty()) return rest_ != nullptr ? rest_->next() : std::nullopt;
    std::string line = std::move(sample_.front());
    sample_.pop_front();
    return line;
  }

  void add(const std::string& line, Record& record) const {
    for (std::size_t i = 0; i < line.size(); ++i) {
      std::string& field = record.fields.back();
      if (!record.closed) {
        record.closed = line[i] == '"' && line[i + 1] != '"';
        if (!record.closed) field += line[line[i] == '"' ? ++i : i];
      } else if (line[i] == separator_) {
        record.fields.emplace_back();
      } else if (line[i] == '"' && trimmed(field).empty()) {
        field.clear();
        record.closed = false;
      } else if (line[i] != '\n') {
        field += line[i];
      }
    }
  }

  std::deque<std::string> sample_;
  LineReader* rest_;
  char separator_;
  Index line_ = 0;
};

// The sample, as one separator splits it.
struct Dialect {
  char separator = ',';
  std::vector<Record> records;
  std::size_t header = 0;
  bool names_column = false;
  Index agreeing = 0;  // rows as wide as the header

  auto merit() const {
    return std::tuple(names_column, records[header].fields.size() > 1, agreeing);
  }
};

Dialect try_separator(const std::deque<std::string>& sample, char separator,
                      const std::string& column) {
  Dialect dialect{separator};
  RecordReader reader(sample, nullptr, separator);
  std::map<std::size_t, Index> widths;
  while (auto record = reader.next())
    ++widths[dialect.records.emplace_back(std::move(*record)).fields.size()];
  if (widths.empty()) return dialect;
  const std::size_t width = std::ranges::max_element(widths, {}, [](const auto& entry) {
                              return std::pair(entry.second, entry.first);
                            })->first;
  // A title fills one cell, even where a spreadsheet has padded its row.
  const auto early =
      std::span(dialect.records).first(std::min<std::size_t>(dialect.records.size(), 20));
  auto header = std::ranges::find_if(
      early, [&](const Record& record) { return find_column(record.fields, column).has_value(); });
  dialect.names_column = header != early.end();
  if (!dialect.names_column) {
    header = std::ranges::find_if(early, [&](const Record& record) {
      return record.fields.size() == width && (width == 1 || record.filled() > 1);
    });
  }
  dialect.header = header == early.end() ? 0 : header - early.begin();
  dialect.agreeing = widths[dialect.records[dialect.header].fields.size()];
  return dialect;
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

// The whole file is one list, which cannot be streamed. Its items are numbered as lines.
void read_json_list(std::string text, LineReader& lines, const fs::path& path,
                    const RowSink& sink) {
  while (const auto line = lines.next()) {
    text += *line;
    if (std::ssize(text) <= kMaxJsonBytes) continue;
    throw Error(path, "it is one JSON list of more than " + byte_size(kMaxJsonBytes),
                "Save it as JSON Lines, with a row on each line");
  }
  std::optional<std::string> key;
  Index number = 0;
  for (const Json& row : parse_json(text, path)) {
    if (!take_json_row(row, ++number, key, path, sink)) return;
  }
}

}  // namespace

void read_json_lines(LineReader& lines, const fs::path& path, const RowSink& sink) {
  std::optional<std::string> key;
  bool first = true;
  for (Index number = 1; const auto line = lines.next(); ++number) {
    if (trimmed(*line).empty()) continue;
    if (std::exchange(first, false) && trimmed(*line).starts_with('['))
      return read_json_list(*line, lines, path, sink);
    Json row;
    try {
      row = parse_json(*line, path);
    } catch (const Error&) {
      sink.bad_row(number, "it is not one JSON value");
      continue;
    }
    if (!take_json_row(row, number, key, path, sink)) return;
  }
}

void read_table(LineReader& lines, const fs::path& path, const RowSink& sink) {
  std::deque<std::string> sample;
  for (Index bytes = 0; sample.size() < kSampledLines && bytes < 4'000'000;
       bytes += std::ssize(sample.back())) {
    auto line = lines.next();
    if (!line) break;
    // Excel's hint is no row.
    sample.push_back(sample.empty() && line->starts_with("sep=") ? "\n" : std::move(*line));
  }
  std::optional<Dialect> best;
  for (const char separator :
       {path.string().find(".tsv") != std::string::npos ? '\t' : ',', '\t', ';', ',', '|'}) {
    Dialect dialect = try_separator(sample, separator, sink.column);
    if (!dialect.records.empty() && (!best || dialect.merit() > best->merit()))
      best = std::move(dialect);
  }
  if (!best) return;

  const Record& header = best->records[best->header];
  std::vector<Index> sizes(header.fields.size());
  for (const Record& record : std::span(best->records).subspan(best->header + 1)) {
    for (std::size_t i = 0; i < std::min(sizes.size(), record.fields.size()); ++i)
      sizes[i] += std::ssize(record.fields[i]);
  }
  const Index column = choose_column(header.fields, sizes, path, sink);
  if (best->header > 0)
    sink.note(
        fmt::format("the header is on line {}, and what stands above it is left out", header.line));

  RecordReader reader(std::move(sample), &lines, best->separator);
  while (const auto record = reader.next()) {
    if (record->line <= header.line) continue;
    const Fields& fields = record->fields;
    const auto spare = std::span(fields).subspan(std::min(fields.size(), header.fields.size()));
    if (!record->closed) {
      sink.bad_row(record->line, "its quote is never closed, and takes the rows after it");
    } else if (column >= std::ssize(fields) ||
               std::ranges::any_of(
                   spare, [](const std::string& field) { return !trimmed(field).empty(); })) {
      sink.bad_row(record->line,
                   fmt::format("it has {}, and the header {}", counted(std::ssize(fields), "field"),
                               header.fields.size()));
    } else if (!sink.text(fields[column])) {
      return;
    }
  }
}

}  // namespace residua
