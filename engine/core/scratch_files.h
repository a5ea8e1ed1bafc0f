#pragma once

#include <chrono>

#include "engine/core/files.h"

/// Files that are still being written. Each has a name of its own, which tells what process on what
/// machine made it, so that no lock is needed and what a killed process left can be recognised.
namespace residua {

/// The start and the end of such names. The owner stands between them.
struct ScratchName {
  std::string prefix;
  std::string suffix;

  /// A name that no other process, and no other call, has.
  std::string fresh() const;
  /// Those in `folder` whose process has ended. If that cannot be known, as for another machine's,
  /// those that have not changed for `quiet`.
  std::vector<fs::path> abandoned_in(const fs::path& folder, std::chrono::seconds quiet) const;
};

}  // namespace residua
