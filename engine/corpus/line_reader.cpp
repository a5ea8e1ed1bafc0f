#include "engine/corpus/line_reader.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fcntl.h>
#include <iconv.h>
#include <zlib.h>
#include <zstd.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr std::size_t kSniffedBytes = 4096;

void reject_unless_text(std::string_view start, const fs::path& path) {
  if (start.starts_with("PAR1")) {
    throw Error(path, "this is a Parquet file",
                "Turn it into JSON Lines: pandas.read_parquet(path).to_json('out.jsonl', "
                "orient='records', lines=True)");
  }
  if (start.starts_with("ARROW1") || start.starts_with("\xFF\xFF\xFF\xFF")) {
    throw Error(path, "this is an Arrow file",
                "Turn it into JSON Lines: datasets.Dataset.from_file(path).to_json('out.jsonl')");
  }
  if (start.starts_with("version https://git-lfs"))
    throw Error(path, "this is a Git LFS pointer", "Run 'git lfs pull' in its repository");
  // One stray zero is a slip in a text file.
  if (start.starts_with("%PDF-") || std::ranges::count(start, '\0') > 1) {
    throw Error(path, "this is a binary file, not text",
                "Save it as text, JSON Lines, CSV or TSV; unpack an archive first");
  }
}

// By its byte-order mark, or by the zeros that Latin letters have on one side.
std::optional<bool> utf16_order(std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) return start[0] == '\xFE';
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == '\0' ? 1 : 0;
  const bool one_sided = std::ranges::max(zeros) > start.size() / 4 && std::ranges::min(zeros) == 0;
  return one_sided ? std::optional(zeros[0] > 0) : std::nullopt;
}

bool is_utf8(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const CodePoint point = text[at] >= 0 && text[at] < 0x7F ? CodePoint{0, 1, true}
                                                             : first_code_point(text.substr(at));
    if (!point.valid) return false;
    at += point.length;
  }
  return true;
}

std::string from_windows_1252(std::string_view bytes) {
  static const std::array<std::string, 256> table = [] {
    std::array<std::string, 256> all;
    iconv_t converter = iconv_open("UTF-8", "WINDOWS-1252");
    for (int byte = 0; byte < 256; ++byte) {
      auto in = static_cast<char>(byte);
      std::array<char, 4> out{};
      char* from = &in;
      char* to = out.data();
      std::size_t left = 1;
      std::size_t room = out.size();
      // Five bytes have no meaning in it, and keep their Latin-1 one.
      all[byte] = iconv(converter, &from, &left, &to, &room) == 0 ? std::string(out.data(), to)
                                                                  : to_utf8(byte);
    }
    iconv_close(converter);
    return all;
  }();
  std::string text;
  for (const char byte : bytes) text += table[static_cast<unsigned char>(byte)];
  return text;
}

}  // namespace

// The file's bytes, unpacked if they are compressed.
class LineReader::Source {
 public:
  Source(const fs::path& path, Index buffer_bytes)
      : file_(path, O_RDONLY), buffer_bytes_(buffer_bytes) {
    while (stored_.size() < 4 && fetch()) continue;
    if (stored_.starts_with("\x28\xB5\x2F\xFD")) zstd_.reset(ZSTD_createDCtx());
    if (zstd_) ZSTD_DCtx_setParameter(zstd_.get(), ZSTD_d_windowLogMax, 31);
    gzip_ = stored_.starts_with("\x1F\x8B") && inflateInit2(&zlib_, 16 + MAX_WBITS) == Z_OK;
  }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() { inflateEnd(&zlib_); }

  const fs::path& path() const { return file_.path(); }
  Index bytes_read() const { return bytes_read_; }

  /// Empty at the end.
  std::string read() {
    while (true) {
      const bool has_input = !stored_.empty() || fetch();
      if (!gzip_ && !zstd_) return std::exchange(stored_, {});
      if (!has_input && between_frames_) return {};
      std::string out = unpack();
      if (!out.empty()) return out;
      if (!has_input && !between_frames_) throw damaged();
    }
  }

 private:
  Error damaged() const {
    return {path(), "the compressed file is truncated or damaged", "Download or compress it again"};
  }

  bool fetch() {
    std::string block(buffer_bytes_, '\0');
    const Index count = file_.read(block.data(), buffer_bytes_);
    stored_.append(block, 0, count);
    bytes_read_ += count;
    return count > 0;
  }

  std::string unpack() {
    std::string out(buffer_bytes_, '\0');
    if (zstd_) {
      ZSTD_inBuffer in{stored_.data(), stored_.size(), 0};
      ZSTD_outBuffer to{out.data(), out.size(), 0};
      const std::size_t status = ZSTD_decompressStream(zstd_.get(), &to, &in);
      if (ZSTD_isError(status) != 0) throw damaged();
      between_frames_ = status == 0;
      stored_.erase(0, in.pos);
      return out.substr(0, to.pos);
    }
    zlib_.next_in = reinterpret_cast<Bytef*>(stored_.data());
    zlib_.avail_in = stored_.size();
    zlib_.next_out = reinterpret_cast<Bytef*>(out.data());
    zlib_.avail_out = out.size();
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) throw damaged();
    between_frames_ = status == Z_STREAM_END;
    stored_.erase(0, stored_.size() - zlib_.avail_in);
    out.erase(out.size() - zlib_.avail_out);
    // Several members may follow each other.
    if (between_frames_) inflateReset(&zlib_);
    return out;
  }

  File file_;
  Index buffer_bytes_;
  Index bytes_read_ = 0;
  std::string stored_;
  bool between_frames_ = false;
  bool gzip_ = false;
  z_stream zlib_{};
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> zstd_{nullptr, ZSTD_freeDCtx};
};

RowFormat row_format_of(const fs::path& path) {
  std::string extension = ascii_lower(path.extension().string());
  if (extension == ".gz" || extension == ".zst" || extension == ".zstd")
    extension = ascii_lower(path.stem().extension().string());
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json")
    return RowFormat::JsonLines;
  return extension == ".csv" || extension == ".tsv" ? RowFormat::Table : RowFormat::Text;
}

LineReader::LineReader(const fs::path& path, Index buffer_bytes)
    : source_(std::make_unique<Source>(path, buffer_bytes)) {
  while (text_.size() < kSniffedBytes && refill()) continue;
  utf16_big_endian_ = utf16_order(std::string_view(text_).substr(0, kSniffedBytes));
  if (utf16_big_endian_) decode_utf16(text_, false);
  reject_unless_text(std::string_view(text_).substr(0, kSniffedBytes / 2), path);
  if (text_.starts_with("\xEF\xBB\xBF")) at_ = 3;
}

LineReader::~LineReader() = default;

Index LineReader::bytes_read() const { return source_->bytes_read(); }

void LineReader::decode_utf16(std::string& bytes, bool at_end) {
  undecoded_ += std::exchange(bytes, {});
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(undecoded_[at + i]); };
    return *utf16_big_endian_ ? byte(0) << 8 | byte(1) : byte(1) << 8 | byte(0);
  };
  std::size_t at = 0;
  for (; at + (at_end ? 2 : 4) <= undecoded_.size(); at += 2) {
    const char32_t first = unit(at);
    const bool paired =
        first >> 10 == 0x36 && at + 4 <= undecoded_.size() && unit(at + 2) >> 10 == 0x37;
    if (paired) at += 2;
    bytes += to_utf8(paired                ? 0x10000 + ((first & 0x3FF) << 10 | (unit(at) & 0x3FF))
                     : first >> 11 == 0x1B ? 0xFFFD
                                           : first);
  }
  undecoded_.erase(0, at);
}

bool LineReader::refill() {
  std::string bytes = source_->read();
  const bool more = !bytes.empty();
  if (utf16_big_endian_) decode_utf16(bytes, !more);
  text_.erase(0, std::exchange(at_, 0));
  text_ += bytes;
  return more || !bytes.empty();
}

std::optional<std::string> LineReader::next() {
  std::size_t length = 0;
  while (true) {
    const auto begin = text_.begin() + static_cast<Index>(at_);
    length = std::find_if(begin + static_cast<Index>(length), text_.end(),
                          [](char c) { return c == '\n' || c == '\r'; }) -
             begin;
    if (length > kMaxLineBytes) {
      throw Error(source_->path(),
                  "it has a line longer than the limit of " + byte_size(kMaxLineBytes),
                  "Break the text into lines");
    }
    // One byte more tells "\r" from "\r\n".
    if (at_ + length + 1 < text_.size() || !refill()) break;
  }
  if (at_ == text_.size()) return std::nullopt;
  std::string line = text_.substr(at_, length);
  at_ += length;
  if (at_ < text_.size()) {
    at_ += text_.compare(at_, 2, "\r\n") == 0 ? 2 : 1;
    line += '\n';
  }
  if (is_utf8(line)) return line;
  ++legacy_lines_;
  return from_windows_1252(line);
}

}  // namespace residua
