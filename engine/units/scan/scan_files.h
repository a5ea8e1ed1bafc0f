#pragma once

#include <memory>

#include "engine/core/files.h"
#include "engine/units/index/index_info.h"
#include "engine/units/scan/launch.h"

namespace residua {

/// The files of one scan: the index, and beside it a part for each rank, of this run or an earlier
/// one. Each has one writer, and is only ever replaced whole, so the ranks need no other contact.
class ScanFiles {
 public:
  struct Progress {
    std::vector<bool> done;  ///< By window, in any of the files.
    Index tokens = 0;
    bool has_own = false;
  };

  /// The first rank holds a lock, so that a second scan to the same index is refused.
  ScanFiles(fs::path index, Share rank, bool overwrite);
  ScanFiles(const ScanFiles&) = delete;
  ScanFiles& operator=(const ScanFiles&) = delete;
  ~ScanFiles();

  /// Where this process saves: with one rank, the index itself.
  const fs::path& own() const { return own_; }

  void note_saved() { has_saved_ = true; }

  /// Both throw for a file of another scan, unless it may be overwritten.
  void check_settings(const IndexInfo& info) const { matching(info); }
  Progress progress(const IndexInfo& info) const;
  /// Merges the parts into the index, and removes them.
  IndexInfo gather(const IndexInfo& info, const Task& task) const;

 private:
  std::vector<fs::path> parts() const;
  std::vector<std::pair<fs::path, IndexInfo>> matching(const IndexInfo& info) const;

  fs::path index_;
  fs::path own_;
  bool overwrite_;
  bool has_saved_ = false;
  std::unique_ptr<File> lock_;
};

}  // namespace residua
