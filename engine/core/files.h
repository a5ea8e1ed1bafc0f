#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/core/error.h"
#include "engine/core/types.h"

namespace residua {

namespace fs = std::filesystem;

/// An error for the system call that has just failed: "PATH: cannot ACTION (reason)".
Error file_error(const fs::path& path, std::string_view action);

/// These follow links, and answer false where a path cannot be examined.
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);

/// Asks the file's mode too, since root may write anywhere. False for a file that does not exist.
bool is_read_only(const fs::path& path);

/// The names of a folder's entries, sorted; none if it cannot be listed.
std::vector<std::string> list_folder(const fs::path& folder);

/// True for a relative name that cannot leave the folder it is joined to.
bool stays_inside(std::string_view name);

/// Changes whenever a file is rewritten.
struct FileStamp {
  Index size = 0;
  Index modified_ns = 0;
  bool operator==(const FileStamp&) const = default;
};

/// An open file descriptor that reports failures as `Error`s.
class File {
 public:
  /// `flags` as for `open(2)`.
  File(fs::path path, int flags);
  /// Takes over an open descriptor. Errors name `path`.
  File(int descriptor, fs::path path) : path_(std::move(path)), descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const fs::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  FileStamp stamp() const;
  /// Returns the number of bytes read: zero at the end.
  Index read(char* buffer, Index size);
  void write(std::string_view bytes);
  void truncate();

 private:
  fs::path path_;
  int descriptor_;
};

/// Refuses a file of more than `limit` bytes.
std::string read_file(const fs::path& path, Index limit);

}  // namespace residua
