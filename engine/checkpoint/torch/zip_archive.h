#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct zip;

namespace residua::torch {

/// A zip archive in memory. Names are only looked up; nothing is ever extracted to disk.
class ZipArchive {
 public:
  struct Entry {
    std::string_view bytes;
    /// Holds `bytes` if the entry was compressed. Otherwise they lie in the archive's own memory.
    std::shared_ptr<const std::string> inflated;
  };

  ZipArchive(std::string_view bytes, std::string source);
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;
  ~ZipArchive();

  std::vector<std::string> names() const;
  std::optional<Entry> read(const std::string& name);

  struct Cursor;

 private:
  std::string source_;
  std::unique_ptr<Cursor> cursor_;
  zip* archive_ = nullptr;
};

}  // namespace residua::torch
