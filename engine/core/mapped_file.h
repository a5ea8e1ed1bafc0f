#pragma once

#include <string_view>

#include "engine/core/files.h"

namespace residua {

/// A read-only memory map that survives the file being truncated under it: the lost pages read as
/// zeros, and `check_unchanged` then fails.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  const fs::path& path() const { return file_.path(); }
  const FileStamp& stamp() const { return stamp_; }
  std::string_view bytes() const { return bytes_; }

  /// Takes `part` of the map out of this process's memory. It can still be read again.
  void release(std::string_view part) const;
  /// Throws unless everything read so far came from the file as it was when opened.
  void check_unchanged() const;

 private:
  File file_;
  FileStamp stamp_;
  std::string_view bytes_;
  int guard_ = -1;
};

}  // namespace residua
