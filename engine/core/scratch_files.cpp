#include "engine/core/scratch_files.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <fstream>

#include <fmt/format.h>
#include <unistd.h>

#include "engine/core/strings.h"

namespace residua {
namespace {

// Equal for two processes only if a process id means the same to both.
const std::string& machine_tag() {
  static const std::string tag = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    std::error_code ignored;
    const std::string container = fs::read_symlink("/proc/self/ns/pid", ignored);
    return fmt::format("{:016x}-", std::hash<std::string>()(boot + container));
  }();
  return tag;
}

// A process that has ended still answers to its id until its parent has asked after it.
bool has_ended(Index process) {
  if (kill(static_cast<pid_t>(process), 0) != 0) return errno == ESRCH;
  std::string status;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), status);
  return status.find(") Z ") != std::string::npos;
}

}  // namespace

std::string ScratchName::fresh() const {
  static std::atomic<int> serial;
  return fmt::format("{}{}{}-{}{}", prefix, machine_tag(), getpid(), serial++, suffix);
}

std::vector<fs::path> ScratchName::abandoned_in(const fs::path& folder,
                                                std::chrono::seconds quiet) const {
  const std::string local = prefix + machine_tag();
  std::vector<fs::path> found;
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with(prefix) || !name.ends_with(suffix)) continue;
    std::error_code failure;
    const auto age = fs::file_time_type::clock::now() - fs::last_write_time(folder / name, failure);
    const std::string owner = name.starts_with(local) ? name.substr(local.size()) : "";
    const auto process = parse_index(owner.substr(0, owner.find('-')));
    if (process ? has_ended(*process) : !failure && age > quiet) found.push_back(folder / name);
  }
  return found;
}

}  // namespace residua
