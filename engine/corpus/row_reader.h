#pragma once

#include <functional>
#include <memory>

#include <nlohmann/json.hpp>

#include "engine/core/json.h"
#include "engine/corpus/line_reader.h"

/// Corpora, pairs and tasks come as JSON, CSV, TSV or Parquet. Each is read as rows of JSON.
namespace residua {

using Fields = std::vector<std::string>;

constexpr Index kMaxRowValues = 1'000'000;

struct DataRow {
  Json value;
  std::string place;  ///< "line 3", or "row 3" in a file that has no line for each.
  std::string fault;  ///< Why it cannot be read, as a clause; empty if it can.
};

struct RowOptions {
  /// Whether these are the names of the columns that are wanted. It tells a table's header from a
  /// title, and a JSON object that is a row from one that holds the rows.
  std::function<bool(const Fields& names)> knows_names = [](const Fields&) { return false; };
  /// Names for a table that has no header, given its first row; none if it has one.
  std::function<Fields(const Fields& first)> missing_header = [](const Fields&) {
    return Fields();
  };
  /// Takes what was guessed or passed over, as a clause.
  std::function<void(const std::string&)> note = [](const std::string&) {};
};

class RowReader {
 public:
  RowReader() = default;
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;
  virtual ~RowReader() = default;

  /// Throws if the file as a whole is damaged.
  virtual std::optional<DataRow> next() = 0;
  /// Later rows need have only this column.
  virtual void keep_only(const std::string&) {}
};

/// A data file, and what kind it is: by its content if it is Parquet, else by its extension less
/// any .gz or .zst, else by whether it begins as JSON does.
class DataFile {
 public:
  explicit DataFile(const fs::path& path, Index buffer_bytes = 1 << 16);

  bool is_plain_text() const { return format_ == Format::Text; }
  /// What kind of rows it seems to hold, going by how it begins; empty if none. Plain text is read
  /// as text all the same, unless it is asked for rows.
  const std::string& looks_like() const { return looks_like_; }
  /// For plain text.
  LineReader& lines() { return *lines_; }
  /// Plain text is taken for a table. This must outlive the reader.
  std::unique_ptr<RowReader> rows(const RowOptions& options);

  /// See `LineReader`.
  std::string encoding_note() const { return lines_ ? lines_->encoding_note() : ""; }
  Index bytes_read() const { return lines_ ? lines_->bytes_read() : parquet_bytes_read_; }

 private:
  enum class Format { Text, JsonRows, Table, Parquet };

  fs::path path_;
  Format format_ = Format::Text;
  std::string looks_like_;
  std::optional<LineReader> lines_;
  Index parquet_bytes_read_ = 0;
};

/// In lower case, with an underscore for each space or hyphen.
std::string plain_name(const std::string& column);
/// Whether a field is a list or an object that was written out as text, as pandas does in a CSV.
bool is_written_out(std::string_view field);
/// The keys of an object; none for any other value.
Fields keys_in(const Json& row);

}  // namespace residua
