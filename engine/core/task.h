#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "engine/core/error.h"
#include "engine/core/types.h"

namespace residua {

struct Progress {
  std::string stage;
  Index done = 0;
  Index total = 0;  ///< Zero when unknown.
};

/// The caller's side of a running analysis. A default `Task` is silent and never stops.
struct Task {
  std::stop_token stop;
  std::function<void(const Progress&)> on_progress;
  /// Called at every `check`; may block, to let more urgent work have the processor.
  std::function<void()> yield;
  /// False for work that someone else's file has asked for, until the user agrees.
  bool may_download = true;

  void check() const {
    if (yield) yield();
    if (stop.stop_requested()) throw Cancelled();
  }

  void report(const Progress& progress) const {
    if (on_progress) on_progress(progress);
    check();
  }
};

}  // namespace residua
