#pragma once

#include <vector>

#include "engine/corpus/parquet/bytes.h"

namespace residua::parquet {

/// A value in Thrift's compact protocol, in which Parquet writes its footer and its pages' headers.
struct Thrift {
  /// Reads one struct. Its texts point into the bytes.
  static Thrift read(Bytes& bytes);

  /// A struct's field. One that is absent is zero and empty.
  const Thrift& operator[](int field) const;
  bool has(int field) const { return (*this)[field].id == field; }

  int id = 0;  ///< Of a field, within its struct.
  Index number = 0;
  std::string_view text;
  std::vector<Thrift> items;  ///< A list's items, or a struct's fields.
};

}  // namespace residua::parquet
