#pragma once

#include <memory>

#include "engine/core/files.h"

struct UConverter;

namespace residua {

/// Turns a file's bytes into UTF-8. ICU both recognises the encoding and converts it: UTF-8, UTF-16
/// or Windows-1252. A byte-order mark is dropped.
class TextDecoder {
 public:
  /// ICU goes by this much of the file, from its first byte that is not ASCII.
  static constexpr std::size_t kSampleBytes = 1 << 16;

  TextDecoder() = default;
  TextDecoder(const TextDecoder&) = delete;
  TextDecoder& operator=(const TextDecoder&) = delete;
  ~TextDecoder() = default;

  /// Takes the next bytes, which should be `kSampleBytes` at least unless they are the last.
  std::string decode(std::string_view bytes, bool at_end);

  /// Neither UTF-8 nor UTF-16.
  bool is_windows_1252() const;
  bool is_utf_16() const { return encoding_.starts_with("UTF-16"); }
  /// Sequences that are no character in the encoding. Each has become U+FFFD.
  Index replaced() const { return replaced_; }

 private:
  std::unique_ptr<UConverter, void (*)(UConverter*)> converter_{nullptr, nullptr};
  std::string_view encoding_;
  bool has_begun_ = false;
  Index replaced_ = 0;
};

/// A whole file of settings or saved work as UTF-8. Throws if part of it is no text.
std::string read_text_file(const fs::path& path, Index limit);

}  // namespace residua
