#include "engine/corpus/parquet/encodings.h"

#include <algorithm>

namespace residua::parquet {
namespace {

// The number at `place` among those of `bits` each, which are packed from the lowest bit up.
std::uint64_t unpacked(std::string_view bytes, std::uint64_t place, std::uint64_t bits) {
  if ((place + 1) * bits > bytes.size() * 8) throw Fault("a page ends before its last value");
  std::uint64_t value = 0;
  for (std::uint64_t i = 0, at = place * bits; i < bits; ++i, ++at)
    value |= static_cast<std::uint64_t>(static_cast<unsigned char>(bytes[at / 8]) >> at % 8 & 1)
             << i;
  return value;
}

}  // namespace

RunDecoder::RunDecoder(std::string_view bytes, std::uint64_t bits) : bytes_{bytes}, bits_(bits) {
  if (bits > 32) throw Fault("a page's numbers are too wide");
}

std::uint64_t RunDecoder::next() {
  if (bits_ == 0) return 0;
  while (left_ == 0) {
    const std::uint64_t head = bytes_.varint() & 0xFFFFFFFF;
    is_packed_ = (head & 1) != 0;
    left_ = is_packed_ ? (head >> 1) * 8 : head >> 1;
    place_ = 0;
    // A writer need not pad its last run.
    if (is_packed_)
      packed_ = bytes_.take(std::min<std::uint64_t>(left_ / 8 * bits_, bytes_.rest.size()));
    if (!is_packed_) repeated_ = bytes_.fixed((bits_ + 7) / 8);
  }
  --left_;
  return is_packed_ ? unpacked(packed_, place_++, bits_) : repeated_;
}

std::vector<Index> take_deltas(Bytes& bytes) {
  const std::uint64_t block = bytes.varint();
  const std::uint64_t parts = bytes.varint();
  const std::uint64_t count = bytes.varint();
  auto value = static_cast<std::uint64_t>(bytes.zigzag());
  if (parts == 0 || parts > block || block > kMaxPageValues || block % (8 * parts) != 0 ||
      count > kMaxPageValues)
    throw Fault("a page's differences are described wrongly");
  std::vector<Index> values(std::min<std::uint64_t>(count, 1), static_cast<Index>(value));
  while (values.size() < count) {
    const auto least = static_cast<std::uint64_t>(bytes.zigzag());
    for (const unsigned char bits : bytes.take(parts)) {
      if (values.size() == count) break;
      if (bits > 64) throw Fault("a page's numbers are too wide");
      const std::string_view packed = bytes.take(block / parts / 8 * bits);
      for (std::uint64_t i = 0; i < block / parts && values.size() < count; ++i)
        values.push_back(static_cast<Index>(value += least + unpacked(packed, i, bits)));
    }
  }
  return values;
}

}  // namespace residua::parquet
