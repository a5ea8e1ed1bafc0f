#include "engine/corpus/table_reader.h"

#include <algorithm>
#include <deque>
#include <map>

#include <fmt/core.h>

#include "engine/core/strings.h"

namespace residua {

Index Record::filled() const {
  return std::ranges::count_if(fields,
                               [](const std::string& field) { return !trimmed(field).empty(); });
}

// RFC 4180, where a quote inside a bare field is an ordinary character.
class TableReader::Records {
 public:
  /// Reads `sample`, and then `rest` if there is one.
  Records(std::deque<std::string> sample, LineReader* rest, char separator)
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

namespace {

constexpr std::size_t kSampledLines = 200;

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
                      const std::function<bool(const Fields&)>& is_header) {
  Dialect dialect{separator};
  TableReader::Records reader(sample, nullptr, separator);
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
  auto header =
      std::ranges::find_if(early, [&](const Record& record) { return is_header(record.fields); });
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

}  // namespace

TableReader::TableReader(LineReader& lines, const fs::path& path,
                         const std::function<bool(const Fields&)>& is_header) {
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
    Dialect dialect = try_separator(sample, separator, is_header);
    if (!dialect.records.empty() && (!best || dialect.merit() > best->merit()))
      best = std::move(dialect);
  }
  if (!best) return;

  header_ = best->records[best->header];
  has_title_ = best->header > 0;
  sample_.assign(best->records.begin() + static_cast<Index>(best->header) + 1, best->records.end());
  records_ = std::make_unique<Records>(std::move(sample), &lines, best->separator);
}

TableReader::~TableReader() = default;

std::optional<Record> TableReader::next() {
  while (auto record = records_ ? records_->next() : std::nullopt) {
    if (record->line > header_.line) return record;
  }
  return std::nullopt;
}

std::optional<std::string> TableReader::fault_in(const Record& record, Index column) const {
  if (!record.closed) return "its quote is never closed, and takes the rows after it";
  const Fields& fields = record.fields;
  const auto spare = std::span(fields).subspan(std::min(fields.size(), header_.fields.size()));
  const auto blank = [](const std::string& field) { return trimmed(field).empty(); };
  if (column < std::ssize(fields) && std::ranges::all_of(spare, blank)) return std::nullopt;
  return fmt::format("it has {}, and the header {}", counted(std::ssize(fields), "field"),
                     header_.fields.size());
}

}  // namespace residua
