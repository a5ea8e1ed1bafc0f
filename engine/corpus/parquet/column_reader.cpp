#include "engine/corpus/parquet/column_reader.h"

#include <bit>
#include <cmath>

#include <nlohmann/json.hpp>
#include <snappy.h>
#include <zlib.h>

#include "engine/core/strings.h"
#include "engine/corpus/decompressor.h"

namespace residua::parquet {
namespace {

constexpr Index kMaxPageBytes = 1'000'000'000;

// The numbers of fields and of choices are those of parquet.thrift.
struct ChunkField {
  static constexpr int kCodec = 4, kValues = 5, kStoredBytes = 7, kDataOffset = 9,
                       kDictionaryOffset = 11;
};
struct PageField {
  static constexpr int kSize = 2, kStoredSize = 3, kChecksum = 4, kData = 5, kDictionary = 7,
                       kData2 = 8;
};
struct DataField {
  static constexpr int kValues = 1, kEncoding = 2, kDefinitionEncoding = 3, kRepetitionEncoding = 4;
};
struct Data2Field {
  static constexpr int kEncoding = 4, kDefinitionBytes = 5, kRepetitionBytes = 6, kIsCompressed = 7;
};
struct Compression {
  static constexpr Index kNone = 0, kSnappy = 1, kGzip = 2, kZstd = 6;
};
struct Encoding {
  static constexpr Index kPlain = 0, kPlainDictionary = 2, kRuns = 3, kDeltas = 5,
                         kDeltaLengths = 6, kDeltaTexts = 7, kDictionary = 8, kSplitBytes = 9;
};

Index number_at(const std::vector<Index>& numbers, std::size_t place) {
  if (place >= numbers.size()) throw Fault("a page ends before its last value");
  return numbers[place];
}

}  // namespace

ColumnReader::ColumnReader(const MappedFile& file, const Thrift& chunk, Type type, Levels deepest)
    : file_(file),
      codec_(chunk[ChunkField::kCodec].number),
      type_(type),
      deepest_(deepest),
      left_in_chunk_(chunk[ChunkField::kValues].number) {
  const Index dictionary = chunk[ChunkField::kDictionaryOffset].number;
  const Index data = chunk[ChunkField::kDataOffset].number;
  Bytes all{file.bytes()};
  all.take(dictionary > 0 && dictionary < data ? dictionary : data);
  pages_ = {all.take(chunk[ChunkField::kStoredBytes].number)};
}

const std::optional<Levels>& ColumnReader::peek() {
  if (next_ || left_in_chunk_ <= 0) return next_;
  while (left_in_page_ == 0) read_page();
  --left_in_page_;
  --left_in_chunk_;
  next_ = Levels{definitions_.next(), repetitions_.next()};
  if (next_->definition > deepest_.definition || next_->repetition > deepest_.repetition)
    throw Fault("a value stands deeper than its column");
  return next_;
}

Json ColumnReader::take() {
  const bool is_there = next_->definition == deepest_.definition;
  next_.reset();
  return is_there ? take_value() : Json();
}

void ColumnReader::read_page() {
  const Thrift header = Thrift::read(pages_);
  const std::string_view stored = pages_.take(header[PageField::kStoredSize].number);
  if (header.has(PageField::kChecksum) &&
      crc32_z(0, reinterpret_cast<const Bytef*>(stored.data()), stored.size()) !=
          static_cast<std::uint32_t>(header[PageField::kChecksum].number))
    throw Fault("a page fails its checksum");
  if (header.has(PageField::kDictionary)) {
    read_dictionary(header, stored);
  } else if (header.has(PageField::kData) || header.has(PageField::kData2)) {
    read_data(header, stored);
  }
  file_.release(stored);
}

std::string ColumnReader::unpack(std::string_view stored, Index size) const {
  if (size > kMaxPageBytes)
    throw Fault("has a page of more than " + byte_size(kMaxPageBytes), true);
  std::string out;
  if (codec_ == Compression::kNone || (size == 0 && stored.empty())) {
    out = stored;
  } else if (codec_ == Compression::kSnappy) {
    if (snappy::IsValidCompressedBuffer(stored.data(), stored.size()))
      snappy::Uncompress(stored.data(), stored.size(), &out);
  } else if (codec_ == Compression::kGzip || codec_ == Compression::kZstd) {
    Decompressor decompressor(codec_ == Compression::kGzip ? Decompressor::Kind::Gzip
                                                           : Decompressor::Kind::Zstd);
    // The output grows as it comes, so a false size takes no memory.
    while (std::ssize(out) <= size && !(stored.empty() && decompressor.is_between_frames())) {
      const auto before = std::pair(stored.size(), out.size());
      if (!decompressor.unpack(stored, 1 << 16, out) ||
          before == std::pair(stored.size(), out.size()))
        throw Fault("a page cannot be unpacked");
    }
  } else {
    throw Fault("is compressed with " + std::string(codec_ == 4   ? "Brotli"
                                                    : codec_ == 3 ? "LZO"
                                                                  : "LZ4"),
                true);
  }
  if (std::ssize(out) != size) throw Fault("a page cannot be unpacked");
  return out;
}

void ColumnReader::read_dictionary(const Thrift& header, std::string_view stored) {
  dictionary_.clear();
  dictionary_page_ = unpack(stored, header[PageField::kSize].number);
  Bytes bytes{dictionary_page_};
  const Index count = header[PageField::kDictionary][DataField::kValues].number;
  if (count > kMaxPageValues)
    throw Fault("has a page of more than " + counted(kMaxPageValues, "value"), true);
  while (std::ssize(dictionary_) < count) dictionary_.push_back(take_plain(bytes));
}

// The second version of a page keeps its levels uncompressed, and their lengths in its header.
void ColumnReader::read_data(const Thrift& header, std::string_view stored) {
  const bool is_second = header.has(PageField::kData2);
  const Thrift& data = header[is_second ? PageField::kData2 : PageField::kData];
  const Index size = header[PageField::kSize].number;
  left_in_page_ = data[DataField::kValues].number;
  if (left_in_page_ < 0 || size < 0) throw Fault("a page has a negative size");
  if (left_in_page_ > kMaxPageValues)
    throw Fault("has a page of more than " + counted(kMaxPageValues, "value"), true);
  if (is_second) {
    Bytes bytes{stored};
    repetitions_ = {bytes.take(data[Data2Field::kRepetitionBytes].number),
                    static_cast<std::uint64_t>(std::bit_width(deepest_.repetition))};
    definitions_ = {bytes.take(data[Data2Field::kDefinitionBytes].number),
                    static_cast<std::uint64_t>(std::bit_width(deepest_.definition))};
    const bool is_compressed =
        !data.has(Data2Field::kIsCompressed) || data[Data2Field::kIsCompressed].number != 0;
    page_ = is_compressed ? unpack(bytes.rest, size - (std::ssize(stored) - std::ssize(bytes.rest)))
                          : std::string(bytes.rest);
    values_ = {page_};
    return begin_values(data[Data2Field::kEncoding].number);
  }
  page_ = unpack(stored, size);
  values_ = {page_};
  const auto levels = [&](std::uint64_t deepest, int encoding_field) {
    if (deepest == 0) return RunDecoder();
    if (data[encoding_field].number != Encoding::kRuns)
      throw Fault("has its levels in an obsolete encoding", true);
    return RunDecoder(values_.take(values_.fixed(4)), std::bit_width(deepest));
  };
  repetitions_ = levels(deepest_.repetition, DataField::kRepetitionEncoding);
  definitions_ = levels(deepest_.definition, DataField::kDefinitionEncoding);
  begin_values(data[DataField::kEncoding].number);
}

void ColumnReader::begin_values(Index encoding) {
  encoding_ = encoding == Encoding::kPlainDictionary ? Encoding::kDictionary : encoding;
  taken_ = 0;
  numbers_.clear();
  // A page of nothing but nulls may have no bytes for its values.
  if (encoding_ == Encoding::kPlain || values_.rest.empty()) {
    encoding_ = Encoding::kPlain;
  } else if (encoding_ == Encoding::kDictionary) {
    const std::uint64_t bits = values_.fixed(1);
    places_ = {values_.rest, bits};
  } else if (encoding_ == Encoding::kSplitBytes && type_ != Type::ByteArray) {
    // The first bytes of all the numbers come first, then their second bytes, and so on.
    const std::string_view split = values_.rest;
    const std::size_t width = type_ == Type::Int32 ? 4 : 8;
    const std::size_t count = split.size() / width;
    joined_.resize(count * width);
    for (std::size_t i = 0; i < joined_.size(); ++i)
      joined_[i] = split[i % width * count + i / width];
    values_.rest = joined_;
    encoding_ = Encoding::kPlain;
  } else if (type_ == Type::ByteArray
                 ? encoding_ == Encoding::kDeltaLengths || encoding_ == Encoding::kDeltaTexts
                 : encoding_ == Encoding::kDeltas) {
    if (encoding_ == Encoding::kDeltaTexts) shared_lengths_ = take_deltas(values_);
    numbers_ = take_deltas(values_);
  } else {
    throw Fault("has a column in encoding number " + std::to_string(encoding), true);
  }
}

std::string_view ColumnReader::take_plain(Bytes& bytes) const {
  return bytes.take(type_ == Type::ByteArray ? bytes.fixed(4) : type_ == Type::Int32 ? 4 : 8);
}

Json ColumnReader::take_value() {
  const auto number = [&](std::uint64_t bits) -> Json {
    if (type_ == Type::Double) {
      const auto real = std::bit_cast<double>(bits);
      return std::isfinite(real) ? Json(real) : Json();
    }
    return type_ == Type::Int32 ? Index{static_cast<std::int32_t>(bits)} : static_cast<Index>(bits);
  };
  if (encoding_ == Encoding::kDeltas) return number(number_at(numbers_, taken_++));
  std::string_view bytes;
  if (encoding_ == Encoding::kPlain) {
    bytes = take_plain(values_);
  } else if (encoding_ == Encoding::kDictionary) {
    const std::uint64_t place = places_.next();
    if (place >= dictionary_.size()) throw Fault("a value is not in its dictionary");
    bytes = dictionary_[place];
  } else {
    const std::size_t shared =
        encoding_ == Encoding::kDeltaTexts ? number_at(shared_lengths_, taken_) : 0;
    if (shared > last_text_.size()) throw Fault("a text shares more than the one before it has");
    last_text_.resize(shared);
    bytes = last_text_.append(values_.take(number_at(numbers_, taken_++)));
  }
  return type_ == Type::ByteArray ? Json(bytes) : number(Bytes{bytes}.fixed(bytes.size()));
}

}  // namespace residua::parquet
