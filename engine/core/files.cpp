#include "engine/core/files.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/core/strings.h"

namespace residua {
namespace {

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t point = unit(at);
    if (point >= 0xD800 && point < 0xDC00 && at + 3 < bytes.size()) {
      at += 2;
      point = 0x10000 + ((point & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    text += to_utf8(point);
  }
  return text;
}

fs::path scratch_beside(const fs::path& destination) {
  const fs::path folder = destination.has_parent_path() ? destination.parent_path() : ".";
  if (!is_folder(folder)) {
    throw Error(destination, "its folder does not exist", "Create the folder, or choose another");
  }
  if (access(folder.c_str(), W_OK) != 0) throw file_error(destination, "be written");
  static std::atomic<int> serial;
  return folder / fmt::format(".residua-{}-{}.tmp", getpid(), serial++);
}

}  // namespace

Error file_error(const fs::path& path, std::string_view action) {
  const int code = errno;
  const char* remedy = code == ENOSPC || code == EDQUOT ? "Free some disk space and try again"
                       : code == ENOENT                 ? "Check the path"
                                                        : "Check the path and its permissions";
  return {path, fmt::format("cannot {} ({})", action, std::generic_category().message(code)),
          remedy};
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool stays_inside(std::string_view name) {
  if (name.empty() || name.front() == '/') return false;
  if (name.find('\0') != name.npos || name.find('\\') != name.npos) return false;
  const fs::path path(name);
  return std::ranges::none_of(path, [](const fs::path& part) { return part == ".."; });
}

File::File(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw file_error(path_, (flags & O_CREAT) != 0 ? "be written" : "be opened");
}

File::~File() { close(descriptor_); }

FileStamp File::stamp() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw file_error(path_, "be examined");
  return {status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

Index File::read(char* buffer, Index size) {
  while (true) {
    const Index count = ::read(descriptor_, buffer, size);
    if (count >= 0) return count;
    if (errno != EINTR) throw file_error(path_, "be read");
  }
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const Index count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw file_error(path_, "be written");
    bytes.remove_prefix(std::max<Index>(count, 0));
  }
}

void File::truncate() {
  if (ftruncate(descriptor_, 0) != 0) throw file_error(path_, "be written");
}

std::string read_file(const fs::path& path, Index limit) {
  File file(path, O_RDONLY);
  const auto check_size = [&](Index size) {
    if (size <= limit) return;
    throw Error(path, "the file is larger than the limit of " + byte_size(limit),
                "Check that it is the right file");
  };
  check_size(file.stamp().size);
  std::string bytes;
  bytes.reserve(file.stamp().size);
  std::array<char, 1 << 16> block{};
  // Pipes have no size, so the limit is checked again as they are read.
  while (const Index count = file.read(block.data(), block.size())) {
    bytes.append(block.data(), count);
    check_size(std::ssize(bytes));
  }
  return bytes;
}

std::string read_text_file(const fs::path& path, Index limit) {
  std::string bytes = read_file(path, limit);
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return from_utf16(std::string_view(bytes).substr(2), bytes[0] == '\xFE');
  }
  return bytes;
}

AtomicFile::AtomicFile(const fs::path& destination)
    : destination_(destination), file_(scratch_beside(destination), O_WRONLY | O_CREAT | O_TRUNC) {}

AtomicFile::~AtomicFile() { unlink(file_.path().c_str()); }

void AtomicFile::write(std::string_view bytes) {
  constexpr std::size_t kBlock = 1 << 20;
  if (pending_.size() + bytes.size() > kBlock) flush();
  if (bytes.size() > kBlock) {
    file_.write(bytes);
  } else {
    pending_ += bytes;
  }
}

void AtomicFile::flush() {
  file_.write(pending_);
  pending_.clear();
}

void AtomicFile::commit() {
  flush();
  if (fsync(file_.descriptor()) != 0 || rename(file_.path().c_str(), destination_.c_str()) != 0) {
    throw file_error(destination_, "be written");
  }
}

void write_atomically(const fs::path& destination, std::string_view bytes) {
  AtomicFile file(destination);
  file.write(bytes);
  file.commit();
}

}  // namespace residua
