#include "engine/corpus/parquet/thrift.h"

#include <algorithm>

namespace residua::parquet {
namespace {

enum class Wire { Stop, True, False, Byte, I16, I32, I64, Double, Binary, List, Set, Map, Struct };

class ThriftParser {
 public:
  explicit ThriftParser(Bytes& bytes) : bytes_(bytes) {}

  Thrift value(Wire type, int depth) {
    if (depth > kDeepest || ++values_ > kMostValues)
      throw Fault("its description is nested or repeated past the limits");
    switch (type) {
      case Wire::True:
      case Wire::False:
        return {.number = type == Wire::True ? 1 : 0};
      case Wire::Byte:
        return {.number = static_cast<Index>(bytes_.fixed(1))};
      case Wire::I16:
      case Wire::I32:
      case Wire::I64:
        return {.number = bytes_.zigzag()};
      case Wire::Double:
        return {.text = bytes_.take(8)};
      case Wire::Binary:
        return {.text = bytes_.take(bytes_.varint())};
      case Wire::List:
      case Wire::Set:
        return list(depth);
      case Wire::Struct:
        return fields(depth);
      default:
        throw Fault("its description has a value of an unknown type");
    }
  }

 private:
  static constexpr int kDeepest = 32;
  static constexpr Index kMostValues = 5'000'000;

  Thrift list(int depth) {
    const std::uint64_t head = bytes_.fixed(1);
    // In a list, each true or false has a byte of its own.
    const auto type = std::max(static_cast<Wire>(head & 0xF), Wire::Byte);
    Thrift all;
    for (std::uint64_t left = head >> 4 == 0xF ? bytes_.varint() : head >> 4; left > 0; --left)
      all.items.push_back(value(type, depth + 1));
    return all;
  }

  Thrift fields(int depth) {
    Thrift all;
    std::uint16_t id = 0;
    while (const std::uint64_t head = bytes_.fixed(1)) {
      id = static_cast<std::uint16_t>(head >> 4 == 0 ? static_cast<std::uint64_t>(bytes_.zigzag())
                                                     : id + (head >> 4));
      all.items.emplace_back(value(static_cast<Wire>(head & 0xF), depth + 1)).id = id;
    }
    return all;
  }

  Bytes& bytes_;
  Index values_ = 0;
};

}  // namespace

Thrift Thrift::read(Bytes& bytes) { return ThriftParser(bytes).value(Wire::Struct, 0); }

const Thrift& Thrift::operator[](int field) const {
  static const Thrift absent;
  const auto found = std::ranges::find(items, field, &Thrift::id);
  return found == items.end() ? absent : *found;
}

}  // namespace residua::parquet
