#pragma once

#include <memory>
#include <optional>
#include <string>

#include <zlib.h>
#include <zstd.h>

namespace residua {

/// Unpacks gzip or zstd a block at a time. Several frames may follow each other.
class Decompressor {
 public:
  enum class Kind { Gzip, Zstd };

  /// By its first four bytes.
  static std::optional<Kind> kind_of(std::string_view start);

  explicit Decompressor(Kind kind);

  /// Takes what it can off `input`, and appends at most `room` bytes. False if the input is
  /// damaged.
  bool unpack(std::string_view& input, std::size_t room, std::string& out);
  /// Whether the input could end here.
  bool is_between_frames() const { return is_between_frames_; }

 private:
  std::shared_ptr<z_stream> gzip_;
  std::shared_ptr<ZSTD_DCtx> zstd_;
  bool is_between_frames_ = false;
};

}  // namespace residua
