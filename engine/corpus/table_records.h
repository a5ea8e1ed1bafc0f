#pragma once

#include <deque>

#include "engine/corpus/row_reader.h"

namespace residua {

struct TableRecord {
  Fields fields;
  Index line = 0;
  std::string fault;  ///< Why it cannot be trusted; empty if it can.

  Index filled() const;
};

/// Splits lines into fields as RFC 4180 does, where a quote inside a bare field is an ordinary
/// character. Many programs write tabs with no quoting at all, so with tabs, the first quote that
/// no quoting program would have written makes every quote from there on an ordinary character.
class TableRecords {
 public:
  static constexpr std::size_t kMaxFields = 20'000;

  /// Reads `first`, and then `rest` if there is one.
  TableRecords(std::deque<std::string> first, LineReader* rest, char separator,
               bool has_quoting = true)
      : waiting_(std::move(first)), rest_(rest), separator_(separator), has_quoting_(has_quoting) {}

  /// Passes over blank rows.
  std::optional<TableRecord> next();
  bool has_quoting() const { return has_quoting_; }

 private:
  struct Quotes {
    bool is_open = false;
    bool has_stray = false;
  };

  std::optional<std::string> next_line();
  TableRecord read_record(std::string first_line);
  void add(const std::string& line, TableRecord& record, Quotes& quotes) const;
  bool is_whole_row(const std::string& line) const;

  std::deque<std::string> waiting_;
  LineReader* rest_;
  char separator_;
  bool has_quoting_;
  Index line_ = 0;
  std::size_t widest_ = 0;
};

}  // namespace residua
