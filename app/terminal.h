#pragma once

#include <chrono>
#include <string>

#include "engine/core/task.h"

namespace residua::app {

/// Progress and messages, on stderr. On a terminal progress is one line that is rewritten; in a log
/// only slow stages appear, a line every few seconds.
class Terminal {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  void show(const Progress& progress);
  void note(const std::string& message);
  void clear_progress();

 private:
  using Clock = std::chrono::steady_clock;

  bool interactive_;
  bool line_shown_ = false;
  Clock::time_point next_;
};

}  // namespace residua::app
