#pragma once

#include <optional>

#include "engine/core/json.h"
#include "engine/core/mapped_file.h"
#include "engine/corpus/parquet/encodings.h"
#include "engine/corpus/parquet/thrift.h"

namespace residua::parquet {

/// Those of Parquet's physical types that are read, by their numbers in the format.
enum class Type { Int32 = 1, Int64 = 2, Double = 5, ByteArray = 6 };

/// How deep a value stands: how many of the optional or repeated fields above it are there, and
/// which of the repeated ones has begun a new item.
struct Levels {
  std::uint64_t definition = 0;
  std::uint64_t repetition = 0;
};

/// One column of one row group, a page at a time.
class ColumnReader {
 public:
  /// `chunk` is the column's ColumnMetaData, and `deepest` its greatest levels.
  ColumnReader(const MappedFile& file, const Thrift& chunk, Type type, Levels deepest);
  ColumnReader(const ColumnReader&) = delete;
  ColumnReader& operator=(const ColumnReader&) = delete;
  ~ColumnReader() = default;

  /// The levels of the next entry, which is not yet taken. Nothing at the end.
  const std::optional<Levels>& peek();
  /// Takes that entry. It is null unless its definition level is the greatest.
  Json take();

 private:
  void read_page();
  std::string unpack(std::string_view stored, Index size) const;
  void read_dictionary(const Thrift& header, std::string_view stored);
  void read_data(const Thrift& header, std::string_view stored);
  void begin_values(Index encoding);
  std::string_view take_plain(Bytes& bytes) const;
  Json take_value();

  const MappedFile& file_;
  Bytes pages_;
  Index codec_;
  Type type_;
  Levels deepest_;
  Index left_in_chunk_;
  Index left_in_page_ = 0;
  std::optional<Levels> next_;

  std::string dictionary_page_;
  std::vector<std::string_view> dictionary_;
  std::string page_;
  RunDecoder repetitions_;
  RunDecoder definitions_;
  Index encoding_ = 0;
  Bytes values_;
  RunDecoder places_;
  std::vector<Index> numbers_;         // the values, or the lengths of the texts
  std::vector<Index> shared_lengths_;  // of the start that each text shares with the one before
  std::size_t taken_ = 0;
  std::string last_text_;
  std::string joined_;  // numbers whose bytes were stored apart
};

}  // namespace residua::parquet
