#include "engine/corpus/json_rows.h"

#include <algorithm>
#include <deque>

#include "engine/core/strings.h"
#include "engine/corpus/nested_rows.h"

namespace residua {
namespace {

// An object that may hold all of a file's rows gets more room than a row.
constexpr Index kMaxWholeValues = 10 * kMaxRowValues;

// Cuts JSON that is not laid out in lines into its values, or into the items of its lists.
class ValueSplitter {
 public:
  explicit ValueSplitter(LineReader& lines) : lines_(lines) {}

  bool is_in_list() const { return has_list_; }

  std::optional<std::string> next() {
    std::string value;
    while (at_ < block_.size() || refill()) {
      const char c = block_[at_++];
      if (depth_ == 0 && !in_string_ && is_between_values(c)) {
        if (value.empty()) continue;
        return value;
      }
      value += c;
      if (std::ssize(value) > kMaxJsonBytes) {
        throw Error(lines_.path(), "it has one JSON value of more than " + byte_size(kMaxJsonBytes),
                    "Save it as JSON Lines, with a row on each line");
      }
      if (ends_value(c)) return value;
    }
    if (!value.empty() || list_is_open_) {
      throw Error(
          lines_.path(),
          "the JSON ends in the middle of a list or an object, so the file is cut short or damaged",
          "Download or save it again");
    }
    return std::nullopt;
  }

 private:
  bool refill() {
    block_ = lines_.next_block();
    at_ = 0;
    return !block_.empty();
  }

  bool is_between_values(char c) {
    if (c != (list_is_open_ ? ']' : '[')) return c == ',' || c == ' ' || c == '\n' || c == '\t';
    list_is_open_ = !list_is_open_;
    has_list_ = true;
    return true;
  }

  bool ends_value(char c) {
    if (in_string_) {
      if (std::exchange(is_escaped_, false)) return false;
      is_escaped_ = c == '\\';
      in_string_ = c != '"';
      return !in_string_ && depth_ == 0;
    }
    in_string_ = c == '"';
    if (c == '{' || c == '[') ++depth_;
    if ((c != '}' && c != ']') || depth_ == 0) return false;
    return --depth_ == 0;
  }

  LineReader& lines_;
  std::string block_;
  std::size_t at_ = 0;
  Index depth_ = 0;
  bool in_string_ = false;
  bool is_escaped_ = false;
  bool list_is_open_ = false;
  bool has_list_ = false;
};

// A first line that is only cut short is followed by whole rows.
bool is_laid_out_in_lines(LineReader& lines) {
  const std::string_view start = trimmed(lines.peek(1));
  const std::size_t end = start.find('\n');
  const std::string_view first = trimmed(start.substr(0, end));
  // A line may be one chat: a list of turns.
  if (first.starts_with("[{\"role\"") || first.starts_with("[{\"from\""))
    return first.ends_with(']');
  if (!start.starts_with('{')) return !start.starts_with('[');
  if (end == start.npos || first.ends_with('}')) return true;
  return first != "{" && !first.ends_with('[') && trimmed(start.substr(end)).starts_with('{');
}

class JsonRows final : public RowReader {
 public:
  JsonRows(LineReader& lines, const RowOptions& options) : lines_(lines) {
    if (!is_laid_out_in_lines(lines)) splitter_.emplace(lines);
    std::optional<DataRow> first = read(kMaxWholeValues);
    if (!first) return;
    ahead_.push_back(std::move(*first));
    Json& whole = ahead_[0].value;
    if (!whole.is_object() || (splitter_ && splitter_->is_in_list())) return;
    if (std::optional<DataRow> second = read(kMaxRowValues)) {
      ahead_.push_back(std::move(*second));
    } else if (std::optional<Json> rows = take_nested_rows(whole, options)) {
      nested_ = std::move(*rows);
      ahead_.clear();
    }
  }

  std::optional<DataRow> next() override {
    if (taken_ < nested_.size()) {
      Json& row = nested_[taken_++];
      return DataRow{std::move(row), "row " + std::to_string(taken_)};
    }
    if (ahead_.empty()) return read(kMaxRowValues);
    DataRow row = std::move(ahead_.front());
    ahead_.pop_front();
    return row;
  }

 private:
  std::optional<DataRow> read(Index most_values) {
    while (const auto text = splitter_ ? splitter_->next() : lines_.next()) {
      ++count_;
      if (trimmed(*text).empty()) continue;
      DataRow row{{}, (splitter_ ? "row " : "line ") + std::to_string(count_)};
      row.value = parse_json_row(*text, most_values, row.fault);
      return row;
    }
    return std::nullopt;
  }

  LineReader& lines_;
  std::optional<ValueSplitter> splitter_;
  Index count_ = 0;
  std::deque<DataRow> ahead_;
  Json nested_ = Json::array();
  std::size_t taken_ = 0;
};

}  // namespace

std::unique_ptr<RowReader> read_json_rows(LineReader& lines, const RowOptions& options) {
  return std::make_unique<JsonRows>(lines, options);
}

}  // namespace residua
