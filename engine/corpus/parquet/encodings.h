#pragma once

#include <vector>

#include "engine/corpus/parquet/bytes.h"

namespace residua::parquet {

constexpr Index kMaxPageValues = 20'000'000;

/// Small numbers in runs that are repeated or bit-packed: levels, and places in a dictionary.
class RunDecoder {
 public:
  RunDecoder() = default;
  RunDecoder(std::string_view bytes, std::uint64_t bits);

  std::uint64_t next();

 private:
  Bytes bytes_;
  std::uint64_t bits_ = 0;
  std::uint64_t left_ = 0;
  std::uint64_t repeated_ = 0;
  bool is_packed_ = false;
  std::string_view packed_;
  std::uint64_t place_ = 0;
};

/// Takes numbers in DELTA_BINARY_PACKED off the bytes.
std::vector<Index> take_deltas(Bytes& bytes);

}  // namespace residua::parquet
