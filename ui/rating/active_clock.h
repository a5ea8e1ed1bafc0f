#pragma once

#include <algorithm>

namespace residua::ui {

/// The time that a rater is at an item. It is fed the ticks of a timer.
class ActiveClock {
 public:
  /// With no key or pointer for this long, the rater is taken to have left.
  static constexpr double kIdleSeconds = 300;

  void restart() { seconds_ = idle_ = 0; }
  void note_input() { idle_ = 0; }
  /// One tick counts for two seconds at most, so a suspended machine adds nothing.
  void advance(double seconds, bool attending) {
    const double step = std::min(seconds, 2.0);
    idle_ += step;
    if (attending && idle_ <= kIdleSeconds) seconds_ += step;
  }
  double seconds() const { return seconds_; }

 private:
  double seconds_ = 0;
  double idle_ = 0;
};

}  // namespace residua::ui
