#include "engine/core/files.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/core/strings.h"

namespace residua {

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

bool is_read_only(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 &&
         ((status.st_mode & 0222) == 0 || access(path.c_str(), W_OK) != 0);
}

std::vector<std::string> list_folder(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code failure;
  for (fs::directory_iterator at(folder, failure), end; !failure && at != end;
       at.increment(failure)) {
    names.push_back(at->path().filename());
  }
  std::ranges::sort(names);
  return names;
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

}  // namespace residua
