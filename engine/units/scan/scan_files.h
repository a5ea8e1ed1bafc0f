#pragma once

#include "engine/core/files.h"
#include "engine/units/index/index_info.h"
#include "engine/units/scan/heartbeat.h"
#include "engine/units/scan/index_lock.h"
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

  /// The first rank holds the index's lock, and each of the others has a heartbeat.
  ScanFiles(fs::path index, Share rank, bool overwrite);

  /// Where this process saves: with one rank, the index itself.
  const fs::path& own() const { return own_; }

  /// What another rank's heartbeat now reads.
  std::string heartbeat_of(Share rank) const;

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
  std::optional<IndexLock> lock_;
  std::optional<Heartbeat> heartbeat_;
};

}  // namespace residua
