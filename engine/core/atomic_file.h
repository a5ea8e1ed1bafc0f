#pragma once

#include <optional>

#include "engine/core/files.h"

namespace residua {

/// The file that writing to `destination` would replace or make: itself, or where its links lead.
/// Throws if that is read-only or not a regular file, or if its folder cannot be written.
fs::path writable_target(const fs::path& destination);

/// The next version of a file, made beside it and moved into its place by `commit`. A failure
/// leaves the old file whole, and a success keeps its mode. Drafts that a killed process left in
/// the folder are removed.
class Draft {
 public:
  enum class Name {
    None,    ///< Where the file system allows it, so that not even a kill leaves anything behind.
    Hidden,  ///< For a library that must open the draft by its `path`.
  };

  Draft(const fs::path& destination, Name name);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const fs::path& path() const { return path_; }
  /// Its errors name the destination.
  File& file() { return *file_; }
  void commit();

 private:
  fs::path target_;
  fs::path path_;
  bool has_name_ = false;
  std::optional<File> file_;
};

/// While this lasts, a `Draft` of the destination is refused if another program has written that
/// file since the claim began. So of two writers at work on one name, only the first succeeds.
class OutputClaim {
 public:
  explicit OutputClaim(const fs::path& destination);
  OutputClaim(const OutputClaim&) = delete;
  OutputClaim& operator=(const OutputClaim&) = delete;
  ~OutputClaim();

 private:
  fs::path target_;
  bool is_first_;  // of this process's claims on the file
};

/// A draft that is written through a buffer.
class AtomicFile {
 public:
  explicit AtomicFile(const fs::path& destination) : draft_(destination, Draft::Name::None) {}

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();

  Draft draft_;
  std::string pending_;
};

void write_atomically(const fs::path& destination, std::string_view bytes);

}  // namespace residua
