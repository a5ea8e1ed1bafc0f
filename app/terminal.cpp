#include "app/terminal.h"

#include <cstdio>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "engine/core/strings.h"

namespace residua::app {

using namespace std::chrono_literals;

Terminal::Terminal()
    : interactive_(isatty(STDERR_FILENO) != 0), next_(Clock::now() + (interactive_ ? 400ms : 2s)) {}

Terminal::~Terminal() { clear_progress(); }

void Terminal::show(const Progress& progress) {
  if (Clock::now() < next_) return;
  next_ = Clock::now() + (interactive_ ? 100ms : 3s);
  const std::string share =
      progress.total > 0 ? fmt::format(": {}%", 100 * progress.done / progress.total) : "";
  clear_progress();
  std::fputs((printable(progress.stage) + share + (interactive_ ? "" : "\n")).c_str(), stderr);
  line_shown_ = interactive_;
}

void Terminal::note(const std::string& message) {
  clear_progress();
  std::fputs(("residua: " + message + "\n").c_str(), stderr);
}

void Terminal::clear_progress() {
  if (std::exchange(line_shown_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace residua::app
