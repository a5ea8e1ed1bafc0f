#pragma once

#include <thread>

#include "engine/core/files.h"

namespace residua {

/// Shows the other ranks that this one is alive, by counting the seconds in a file. The count is
/// compared, and not the file's time, since the nodes' clocks may differ.
class Heartbeat {
 public:
  explicit Heartbeat(fs::path path);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

  /// Changes for as long as the file's owner lives. Empty if there is no file.
  static std::string read(const fs::path& path);

 private:
  fs::path path_;
  std::jthread thread_;
};

}  // namespace residua
