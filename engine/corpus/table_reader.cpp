#include "engine/corpus/table_reader.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/corpus/table_records.h"

namespace residua {
namespace {

constexpr std::size_t kSampledLines = 200;
constexpr std::size_t kSampledBytes = 1'000'000;

// The sample, as one separator splits it.
struct Dialect {
  char separator = ',';
  bool has_quoting = true;
  TableRecord header;
  bool has_title = false;
  bool names_column = false;
  Index agreeing = 0;  // rows as wide as the header
  Index first_line = 1;

  auto merit() const { return std::tuple(names_column, header.fields.size() > 1, agreeing); }
};

// The file's first whole lines, which are still to be read.
std::deque<std::string> sample_of(LineReader& lines) {
  std::deque<std::string> sample;
  const std::string_view ahead = lines.peek(kSampledBytes + 1);
  std::string_view text = ahead.substr(0, kSampledBytes);
  if (ahead.size() > kSampledBytes && text.find('\n') != text.npos)
    text = text.substr(0, text.rfind('\n') + 1);
  while (!text.empty() && sample.size() < kSampledLines) {
    sample.emplace_back(text.substr(0, std::min(text.find('\n'), text.size()) + 1));
    text.remove_prefix(sample.back().size());
  }
  // Excel's hint is no row.
  if (!sample.empty() && sample[0].starts_with("sep=")) sample[0] = "\n";
  return sample;
}

// A comma in a sentence has a space after it, and one in a header seldom has.
bool is_split_sentence(const TableRecord& record) {
  return record.fields.size() > 1 &&
         std::ranges::all_of(std::span(record.fields).subspan(1),
                             [](const std::string& field) { return field.starts_with(' '); });
}

std::optional<Dialect> try_separator(const std::deque<std::string>& sample, char separator,
                                     const RowOptions& options) {
  TableRecords reader(sample, nullptr, separator);
  std::vector<TableRecord> records;
  std::map<std::size_t, Index> widths;
  while (auto record = reader.next())
    ++widths[records.emplace_back(std::move(*record)).fields.size()];
  if (widths.empty()) return std::nullopt;
  const std::size_t width = std::ranges::max_element(widths, {}, [](const auto& entry) {
                              return std::pair(entry.second, entry.first);
                            })->first;
  // A title fills one cell, even where a spreadsheet has padded its row.
  const auto early = std::span(records).first(std::min<std::size_t>(records.size(), 20));
  auto header = std::ranges::find_if(
      early, [&](const TableRecord& record) { return options.knows_names(record.fields); });
  const bool names_column = header != early.end();
  if (!names_column) {
    header = std::ranges::find_if(early, [&](const TableRecord& record) {
      return record.fields.size() == width && (width == 1 || record.filled() > 1);
    });
    if (header == early.end() || (early[0].fields.size() == 1 && is_split_sentence(*header)))
      header = early.begin();
  }
  return Dialect{separator,    reader.has_quoting(),          *header,      header != early.begin(),
                 names_column, widths[header->fields.size()], early[0].line};
}

// A column that has no name, or another's, is known by its number.
Fields distinct_names(Fields names) {
  std::set<std::string> seen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = trimmed(names[i]);
    if (names[i].empty()) names[i] = fmt::format("column {}", i + 1);
    while (!seen.insert(names[i]).second) names[i] += fmt::format(" (column {})", i + 1);
  }
  return names;
}

class TableRows final : public RowReader {
 public:
  TableRows(LineReader& lines, const RowOptions& options) : note_(options.note) {
    const std::deque<std::string> sample = sample_of(lines);
    const bool is_tsv =
        ascii_lower(lines.path().filename().string()).find(".tsv") != std::string::npos;
    std::optional<Dialect> best;
    for (const char separator : {is_tsv ? '\t' : ',', '\t', ';', ',', '|'}) {
      std::optional<Dialect> dialect = try_separator(sample, separator, options);
      if (dialect && (!best || dialect->merit() > best->merit())) best = std::move(dialect);
    }
    if (!best) return;
    header_ = best->header.fields;
    first_line_ = best->header.line + 1;
    if (const Fields supplied = options.missing_header(header_); !supplied.empty()) {
      header_ = supplied;
      first_line_ = best->first_line;
    } else if (best->has_title) {
      note_(fmt::format("the header is on line {}, and what stands above it is left out",
                        best->header.line));
    }
    if (first_line_ > best->header.line && is_split_sentence(best->header))
      note_("spaces follow the separators in its header; in the rows, they are read as text");
    names_ = distinct_names(header_);
    records_.emplace(std::deque<std::string>(), &lines, best->separator, best->has_quoting);
  }

  std::optional<DataRow> next() override {
    while (auto record = records_ ? records_->next() : std::nullopt) {
      if (!records_->has_quoting() && !std::exchange(has_noted_quotes_, true))
        note_(
            "its quotation marks do not enclose fields, so they are read as text, and each line as "
            "a row");
      if (record->line >= first_line_) return row_of(std::move(*record));
    }
    return std::nullopt;
  }

 private:
  DataRow row_of(TableRecord record) const {
    DataRow row{Json::object(), "line " + std::to_string(record.line), record.fault};
    for (std::size_t i = 0; i < record.fields.size() && row.fault.empty(); ++i) {
      const bool is_blank = trimmed(record.fields[i]).empty();
      if (i >= names_.size() && !is_blank) {
        row.fault = fmt::format("it has {}, and the header {}",
                                counted(std::ssize(record.fields), "field"), names_.size());
      } else if (i < names_.size() && !(is_blank && trimmed(header_[i]).empty())) {
        row.value[names_[i]] = std::move(record.fields[i]);
      }
    }
    return row;
  }

  std::function<void(const std::string&)> note_;
  Fields header_;
  Fields names_;
  Index first_line_ = 1;
  std::optional<TableRecords> records_;
  bool has_noted_quotes_ = false;
};

}  // namespace

std::unique_ptr<RowReader> read_table_rows(LineReader& lines, const RowOptions& options) {
  return std::make_unique<TableRows>(lines, options);
}

}  // namespace residua
