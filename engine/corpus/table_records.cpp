#include "engine/corpus/table_records.h"

#include <algorithm>

#include "engine/core/strings.h"

namespace residua {

Index TableRecord::filled() const {
  return std::ranges::count_if(fields,
                               [](const std::string& field) { return !trimmed(field).empty(); });
}

std::optional<TableRecord> TableRecords::next() {
  while (auto line = next_line()) {
    TableRecord record = read_record(std::move(*line));
    if (record.fault.empty()) widest_ = std::max(widest_, record.fields.size());
    if (record.filled() > 0 || !record.fault.empty()) return record;
  }
  return std::nullopt;
}

std::optional<std::string> TableRecords::next_line() {
  std::optional<std::string> line;
  if (!waiting_.empty()) {
    line = std::move(waiting_.front());
    waiting_.pop_front();
  } else if (rest_ != nullptr) {
    line = rest_->next();
  }
  line_ += line ? 1 : 0;
  return line;
}

bool TableRecords::is_whole_row(const std::string& line) const {
  return widest_ > 1 && std::ranges::count(line, separator_) + 1 == static_cast<Index>(widest_);
}

TableRecord TableRecords::read_record(std::string first_line) {
  // A line costs more than its bytes.
  constexpr Index kLineCost = 64;
  TableRecord record{{""}, line_};
  Quotes quotes;
  std::vector<std::string> lines;
  lines.push_back(std::move(first_line));
  bool takes_only_rows = true;
  for (Index size = 0;;) {
    takes_only_rows = takes_only_rows && is_whole_row(lines.back());
    add(lines.back(), record, quotes);
    size += std::ssize(lines.back()) + kLineCost;
    auto line = quotes.is_open && size < LineReader::kMaxLineBytes ? next_line() : std::nullopt;
    if (!line) break;
    lines.push_back(std::move(*line));
  }
  takes_only_rows = takes_only_rows && lines.size() > 1;
  // A sample may well end inside a field.
  if (separator_ == '\t' &&
      (quotes.has_stray || takes_only_rows || (quotes.is_open && rest_ != nullptr))) {
    has_quoting_ = false;
    line_ = record.line;
    waiting_.insert(waiting_.begin(), std::move_iterator(lines.begin() + 1),
                    std::move_iterator(lines.end()));
    return read_record(std::move(lines[0]));
  }
  if (quotes.is_open) {
    record.fault = "its quote is never closed, and takes the rows after it";
  } else if (quotes.has_stray && lines.size() > 1) {
    record.fault = "its quote takes " + counted(std::ssize(lines), "line") +
                   " and closes in the middle of a field";
  }
  return record;
}

void TableRecords::add(const std::string& line, TableRecord& record, Quotes& quotes) const {
  for (std::size_t i = 0; i < line.size(); ++i) {
    std::string& field = record.fields.back();
    if (quotes.is_open && (line[i] != '"' || line[i + 1] == '"')) {
      field += line[line[i] == '"' ? ++i : i];
    } else if (quotes.is_open) {
      quotes.is_open = false;
      const std::size_t after = line.find_first_not_of(' ', i + 1);
      if (after == line.npos || line[after] == separator_ || line[after] == '\n') continue;
      // The quotes were part of the text.
      quotes.has_stray = true;
      field.insert(0, 1, '"').push_back('"');
    } else if (line[i] == separator_ && record.fields.size() == kMaxFields) {
      record.fault = "it has more than the limit of " + counted(kMaxFields, "field");
      return;
    } else if (line[i] == separator_) {
      record.fields.emplace_back();
    } else if (line[i] == '"' && has_quoting_ && field.find_first_not_of(" \t") == field.npos) {
      field.clear();
      quotes.is_open = true;
    } else if (line[i] != '\n') {
      field += line[i];
    }
  }
}

}  // namespace residua
