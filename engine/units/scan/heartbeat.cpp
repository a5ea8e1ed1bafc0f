#include "engine/units/scan/heartbeat.h"

#include <condition_variable>
#include <fstream>

namespace residua {

Heartbeat::Heartbeat(fs::path path)
    : path_(std::move(path)), thread_([this](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any never;
        for (Index count = 0; !stop.stop_requested(); ++count) {
          std::ofstream(path_) << count;
          never.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
        }
      }) {}

Heartbeat::~Heartbeat() {
  thread_.request_stop();
  thread_.join();
  std::error_code ignored;
  fs::remove(path_, ignored);
}

std::string Heartbeat::read(const fs::path& path) {
  std::string count;
  std::ifstream(path) >> count;
  return count;
}

}  // namespace residua
