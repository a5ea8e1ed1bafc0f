#include "engine/corpus/row_reader.h"

#include <fcntl.h>

#include "engine/core/strings.h"
#include "engine/corpus/json_rows.h"
#include "engine/corpus/parquet/parquet_rows.h"
#include "engine/corpus/table_reader.h"

namespace residua {
namespace {

bool is_parquet(const fs::path& path) {
  if (!is_file(path)) return false;
  std::string start(4, '\0');
  File(path, O_RDONLY).read(start.data(), std::ssize(start));
  return start == "PAR1" || (start == "PARE" && path.extension() == ".parquet");
}

std::string extension_of(const fs::path& path) {
  std::string extension = ascii_lower(path.extension().string());
  if (extension != ".gz" && extension != ".zst" && extension != ".zstd") return extension;
  return ascii_lower(path.stem().extension().string());
}

// Its first line must be a whole object.
bool begins_as_json_lines(LineReader& lines) {
  if (!trimmed(lines.peek(1)).starts_with('{')) return false;
  const std::string_view start = trimmed(lines.peek(4 << 20));
  std::string fault;
  return parse_json_row(start.substr(0, start.find('\n')), kMaxRowValues, fault).is_object();
}

bool begins_as_json(std::string_view text) {
  std::string start(text.substr(0, 100));
  std::erase_if(start, [](char c) { return c == ' ' || c == '\t' || c == '\n'; });
  return start.starts_with("[{\"") || start.starts_with("{\"");
}

// A header has separators, and no comma with a space after it, as a sentence has.
bool begins_with_header(std::string_view text) {
  const std::string_view first = trimmed(text.substr(0, text.find('\n')));
  return first.size() < 500 && first.find_first_of(",\t") != first.npos && !first.ends_with(',') &&
         first.find(", ") == first.npos;
}

}  // namespace

DataFile::DataFile(const fs::path& path, Index buffer_bytes) : path_(path) {
  if (is_parquet(path)) {
    format_ = Format::Parquet;
    return;
  }
  lines_.emplace(path, buffer_bytes);
  const std::string extension = extension_of(path);
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") {
    format_ = Format::JsonRows;
  } else if (extension == ".csv" || extension == ".tsv") {
    format_ = Format::Table;
  } else {
    if (begins_as_json_lines(*lines_)) {
      looks_like_ = "JSON Lines";
      if (extension != ".txt" && extension != ".md") format_ = Format::JsonRows;
    } else if (extension.empty() && begins_as_json(lines_->peek(1))) {
      looks_like_ = "JSON";
      format_ = Format::JsonRows;
    } else if (extension.empty() && begins_with_header(lines_->peek(1))) {
      looks_like_ = "a table";
    }
  }
}

std::unique_ptr<RowReader> DataFile::rows(const RowOptions& options) {
  if (format_ == Format::Parquet) return parquet::read_rows(path_, parquet_bytes_read_);
  if (!looks_like_.empty())
    options.note("it is read as " + looks_like_ + ", going by how it begins");
  const std::string_view start = trimmed(lines_->peek(1));
  const bool is_json =
      format_ == Format::JsonRows ||
      (format_ == Format::Text && (start.starts_with('{') || start.starts_with('[')));
  return is_json ? read_json_rows(*lines_, options) : read_table_rows(*lines_, options);
}

std::string plain_name(const std::string& column) {
  return replace_all(replace_all(ascii_lower(trimmed(column)), " ", "_"), "-", "_");
}

bool is_written_out(std::string_view field) {
  const auto starts = [&](const char* start) { return field.starts_with(start); };
  return (field.ends_with(']') || field.ends_with('}')) &&
         std::ranges::any_of(std::array{"['", "[\"", "[{", "{'", "{\""}, starts);
}

Fields keys_in(const Json& row) {
  Fields keys;
  for (auto item = row.begin(); row.is_object() && item != row.end(); ++item)
    keys.push_back(item.key());
  return keys;
}

}  // namespace residua
