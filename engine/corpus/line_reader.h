#pragma once

#include <memory>
#include <optional>

#include "engine/core/files.h"

namespace residua {

enum class RowFormat { Text, JsonLines, Table };

/// By extension, less any .gz or .zst.
RowFormat row_format_of(const fs::path& path);

/// A text file's lines as UTF-8, however it was saved: plain, gzip or zstd; UTF-8, UTF-16 or
/// Windows-1252; with any line ends. It holds one buffer and one line at a time.
class LineReader {
 public:
  static constexpr Index kMaxLineBytes = 64'000'000;

  /// Throws for a file that is not text, saying what it is.
  explicit LineReader(const fs::path& path, Index buffer_bytes = 1 << 16);
  ~LineReader();

  /// With "\n" for whatever line end it had; the last may have none. Throws if the file is damaged.
  std::optional<std::string> next();

  /// Lines that were not UTF-8, and were read as Windows-1252.
  Index legacy_lines() const { return legacy_lines_; }
  /// Of the file as it is stored.
  Index bytes_read() const;

 private:
  class Source;

  bool refill();
  void decode_utf16(std::string& bytes, bool at_end);

  std::unique_ptr<Source> source_;
  std::string text_;
  std::size_t at_ = 0;
  std::optional<bool> utf16_big_endian_;
  std::string undecoded_;
  Index legacy_lines_ = 0;
};

}  // namespace residua
