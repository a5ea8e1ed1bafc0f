#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "engine/core/types.h"

namespace residua::parquet {

/// Thrown inside the reader, which adds the file's name.
struct Fault : std::exception {
  explicit Fault(std::string clause, bool unsupported = false)
      : why(std::move(clause)), is_unsupported(unsupported) {}

  std::string why;
  bool is_unsupported;  ///< The file may be sound.
};

/// Takes numbers and stretches off the front of some bytes, and never reads past their end.
struct Bytes {
  std::string_view rest;

  std::string_view take(std::uint64_t count) {
    if (count > rest.size()) throw Fault("a part of it ends too soon");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  /// Little-endian, of at most eight bytes.
  std::uint64_t fixed(std::size_t size) {
    std::uint64_t value = 0;
    take(size).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = fixed(1);
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    throw Fault("a number in it is too long");
  }

  Index zigzag() {
    const std::uint64_t value = varint();
    return static_cast<Index>(value >> 1 ^ (0 - (value & 1)));
  }
};

}  // namespace residua::parquet
