#pragma once

#include <optional>

#include "engine/core/text_decoder.h"
#include "engine/corpus/decompressor.h"

namespace residua {

/// A text file as UTF-8 with "\n" for its line ends, however it was saved: plain, gzip or zstd, in
/// any encoding that `TextDecoder` knows. It holds one block and one line at a time.
class LineReader {
 public:
  static constexpr Index kMaxLineBytes = 64'000'000;

  /// Throws for a file that is not text, saying what it is.
  explicit LineReader(const fs::path& path, Index buffer_bytes = 1 << 16);

  const fs::path& path() const { return file_.path(); }

  /// With its "\n"; the last may have none. Throws if the file is damaged, or the line too long.
  std::optional<std::string> next();
  /// The next stretch of text, wherever it ends. Empty at the end of the file.
  std::string next_block();
  /// At least `bytes` of what comes next, unless the file ends first. It is still to be read.
  std::string_view peek(std::size_t bytes);

  /// What the user should know of the encoding, as a clause; empty if nothing.
  std::string encoding_note() const;
  /// Of the file as it is stored.
  Index bytes_read() const { return bytes_read_; }

 private:
  bool fetch();
  bool unpack_into(std::string& bytes);
  bool refill();

  File file_;
  Index buffer_bytes_;
  Index bytes_read_ = 0;
  std::string stored_;
  std::optional<Decompressor> decompressor_;
  TextDecoder decoder_;
  bool has_ended_ = false;
  bool is_after_return_ = false;
  std::string text_;
  std::size_t at_ = 0;
};

}  // namespace residua
