#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "engine/core/error.h"
#include "engine/core/types.h"

namespace residua {

namespace fs = std::filesystem;

/// An error for the system call that has just failed: "PATH: cannot ACTION (reason)".
Error file_error(const fs::path& path, std::string_view action);

/// These follow links, and answer false where a path cannot be examined.
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);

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
/// A text file as UTF-8, whether it was saved so or as UTF-16, without its byte-order mark.
std::string read_text_file(const fs::path& path, Index limit);

/// Written beside its destination and renamed by `commit`, so a failure leaves the old file whole.
class AtomicFile {
 public:
  explicit AtomicFile(const fs::path& destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();

  fs::path destination_;
  File file_;
  std::string pending_;
};

void write_atomically(const fs::path& destination, std::string_view bytes);

}  // namespace residua
