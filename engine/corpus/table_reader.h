#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/corpus/line_reader.h"

namespace residua {

using Fields = std::vector<std::string>;

struct Record {
  Fields fields;
  Index line = 0;
  bool closed = true;  ///< No quote is left open.

  Index filled() const;
};

/// CSV or TSV, with commas, semicolons, tabs or bars. Titles and blank rows above the header are
/// passed over.
class TableReader {
 public:
  /// `is_header` knows a header by its names. Failing that, it is the first row of the usual width.
  TableReader(LineReader& lines, const fs::path& path,
              const std::function<bool(const Fields&)>& is_header);
  ~TableReader();

  /// It has no fields if the file is blank.
  const Record& header() const { return header_; }
  bool has_title() const { return has_title_; }
  /// The first rows after the header.
  const std::vector<Record>& sample() const { return sample_; }

  /// Passes over blank rows.
  std::optional<Record> next();
  /// Why a row cannot be trusted, or lacks `column`.
  std::optional<std::string> fault_in(const Record& record, Index column = 0) const;

  class Records;

 private:
  Record header_;
  bool has_title_ = false;
  std::vector<Record> sample_;
  std::unique_ptr<Records> records_;
};

}  // namespace residua
