#pragma once

#include <string_view>

#include "engine/core/types.h"

namespace residua {

/// One of `count` equal shares, from 0.
struct Share {
  Index index = 0;
  Index count = 1;

  /// "2/8" is the second of eight.
  static Share parse(std::string_view text);
};

/// This process's place under `mpirun` (Open MPI or MPICH) or Slurm's `srun`, from the variables
/// that they set. No MPI library is needed.
struct Launch {
  Share rank;
  Share on_node;

  /// A process by itself if RESIDUA_NO_RANKS is set, or in the shell of `srun --pty`, which only
  /// one of its tasks runs.
  static Launch current();
  /// Its share of the cores that the job has on this node, unless the launcher has bound it to
  /// fewer.
  int threads() const;
};

}  // namespace residua
