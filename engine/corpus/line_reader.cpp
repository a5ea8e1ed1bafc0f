#include "engine/corpus/line_reader.h"

#include <algorithm>
#include <utility>

#include <fcntl.h>

#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr std::size_t kSniffedBytes = 2048;

void reject_unless_text(std::string_view start, const fs::path& path, bool is_wide) {
  if (start.starts_with("PAR1")) {
    throw Error(path, "this is a Parquet file, which is read from its end",
                "Give it as a file of its own, not compressed and not through a pipe");
  }
  // An Arrow stream begins with four bytes of 0xFF, which have been decoded by now.
  if (start.starts_with("ARROW1") || start.starts_with("ÿÿÿÿ")) {
    throw Error(path, "this is an Arrow file",
                "Turn it into Parquet: datasets.Dataset.from_file(path).to_parquet('out.parquet')");
  }
  if (start.starts_with("version https://git-lfs"))
    throw Error(path, "this is a Git LFS pointer", "Run 'git lfs pull' in its repository");
  // Training scripts store a corpus so, and its numbers can pass for UTF-16.
  if (path.extension() == ".bin" && is_wide) {
    throw Error(path, "this is a binary file, perhaps of token ids",
                "Give the text that it was made from");
  }
  // One stray zero is a slip in a text file.
  if (start.starts_with("%PDF-") || std::ranges::count(start, '\0') > 1) {
    throw Error(path, "this is a binary file, or text in UTF-32",
                "Save it as UTF-8 text, JSON Lines, CSV, TSV or Parquet; unpack an archive first");
  }
}

}  // namespace

LineReader::LineReader(const fs::path& path, Index buffer_bytes)
    : file_(path, O_RDONLY), buffer_bytes_(buffer_bytes) {
  while (stored_.size() < 4 && fetch()) continue;
  if (const auto kind = Decompressor::kind_of(stored_)) decompressor_.emplace(*kind);
  const std::string_view start = peek(kSniffedBytes).substr(0, kSniffedBytes);
  reject_unless_text(start, path, decoder_.is_utf_16());
}

bool LineReader::fetch() {
  std::string block(buffer_bytes_, '\0');
  const Index count = file_.read(block.data(), buffer_bytes_);
  stored_.append(block, 0, count);
  bytes_read_ += count;
  return count > 0;
}

// Returns false at the end of the file.
bool LineReader::unpack_into(std::string& bytes) {
  const bool has_input = !stored_.empty() || fetch();
  if (!decompressor_) {
    bytes += std::exchange(stored_, {});
    return has_input;
  }
  if (!has_input && decompressor_->is_between_frames()) return false;
  const std::size_t had = bytes.size();
  std::string_view input = stored_;
  if (!decompressor_->unpack(input, buffer_bytes_, bytes) ||
      (!has_input && bytes.size() == had && !decompressor_->is_between_frames())) {
    throw Error(path(), "the compressed file is truncated or damaged",
                "Download or compress it again");
  }
  stored_.erase(0, stored_.size() - input.size());
  return true;
}

bool LineReader::refill() {
  if (has_ended_) return false;
  std::string bytes;
  while (!has_ended_ && bytes.size() < TextDecoder::kSampleBytes) has_ended_ = !unpack_into(bytes);
  text_.erase(0, std::exchange(at_, 0));
  for (const char c : decoder_.decode(bytes, has_ended_)) {
    if (std::exchange(is_after_return_, c == '\r') && c == '\n') continue;
    text_ += c == '\r' ? '\n' : c;
  }
  return true;
}

std::string_view LineReader::peek(std::size_t bytes) {
  while (text_.size() - at_ < bytes && refill()) continue;
  return std::string_view(text_).substr(at_);
}

std::string LineReader::next_block() {
  std::string block(peek(1));
  at_ = text_.size();
  return block;
}

std::optional<std::string> LineReader::next() {
  std::size_t length = 0;
  do {
    length = std::min(text_.find('\n', at_ + length), text_.size()) - at_;
    if (length > kMaxLineBytes) {
      throw Error(path(), "it has a row longer than the limit of " + byte_size(kMaxLineBytes),
                  "Break it into several");
    }
  } while (at_ + length == text_.size() && refill());
  if (at_ == text_.size()) return std::nullopt;
  std::string line = text_.substr(at_, length + 1);
  at_ += line.size();
  return line;
}

std::string LineReader::encoding_note() const {
  if (decoder_.is_windows_1252())
    return "it is not valid UTF-8 or UTF-16, so it is read as Windows-1252. If it is in another "
           "encoding, save it as UTF-8";
  if (decoder_.replaced() == 0) return {};
  return "U+FFFD stands for " + counted(decoder_.replaced(), "cut or damaged character");
}

}  // namespace residua
