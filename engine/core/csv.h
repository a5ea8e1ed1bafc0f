#pragma once

#include <string_view>

#include "engine/core/atomic_file.h"
#include "engine/core/files.h"

namespace residua {

/// RFC 4180 CSV in UTF-8, written atomically.
class CsvWriter {
 public:
  explicit CsvWriter(const fs::path& destination) : file_(destination) {}

  /// Text that a spreadsheet would run as a formula gets a leading apostrophe.
  void add(std::string_view text);
  /// The shortest digits that read back exactly; empty if undefined.
  void add(float number);
  void add(Index number);
  void end_row();

  template <class... Cells>
  void row(const Cells&... cells) {
    (add(cells), ...);
    end_row();
  }

  void commit() { file_.commit(); }

 private:
  void add_cell(std::string_view cell);

  AtomicFile file_;
  bool row_started_ = false;
};

}  // namespace residua
