#include "engine/core/system.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <thread>

#include <sched.h>

#include "engine/core/strings.h"

namespace residua {
namespace {

// The number after `key` in a file of words; with no key, the word at `position`.
std::optional<Index> read_number(const std::filesystem::path& path, std::string_view key,
                                 int position = 0) {
  std::ifstream file(path);
  std::string word;
  while (!key.empty() && file >> word && word != key) continue;
  for (int at = 0; at <= position; ++at) file >> word;
  return file ? parse_index(word) : std::nullopt;
}

// The folders of this process's control groups for one controller, innermost first.
std::vector<std::filesystem::path> control_groups(const std::string& controller,
                                                  const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream list(root / "proc/self/cgroup");
  // Each line is "number:controllers:path", and the second version names no controllers.
  for (std::string line; std::getline(list, line);) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    if (second == line.npos) continue;
    const std::string names = line.substr(first, second - first);
    if (!names.empty() && ("," + names + ",").find("," + controller + ",") == std::string::npos)
      continue;
    for (auto group = std::filesystem::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / names / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

}  // namespace

std::optional<std::string> environment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return std::nullopt;
}

std::filesystem::path expand_path(const std::string& path) {
  const std::string text = path == "~" || path.starts_with("~/") ? "$HOME" + path.substr(1) : path;
  constexpr const char* kNameCharacters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  std::string out;
  for (std::size_t at = 0; at < text.size();) {
    if (text[at] == '$') {
      const std::size_t brace = text[at + 1] == '{' ? 1 : 0;
      const std::size_t begin = at + 1 + brace;
      const std::size_t end = std::min(text.find_first_not_of(kNameCharacters, begin), text.size());
      if (const char* value = std::getenv(text.substr(begin, end - begin).c_str())) {
        out += value;
        at = end + brace;
        continue;
      }
    }
    out += text[at++];
  }
  return out;
}

std::filesystem::path user_cache_folder() {
  return expand_path(environment({"XDG_CACHE_HOME"}).value_or("~/.cache"));
}

std::optional<Index> container_memory(const std::filesystem::path& root) {
  std::optional<Index> least;
  for (const std::filesystem::path& group : control_groups("memory", root)) {
    for (const auto& [limit_file, used_key] :
         {std::pair("memory.max", "anon"), {"memory.limit_in_bytes", "total_rss"}}) {
      const auto limit = read_number(group / limit_file, "");
      if (!limit) continue;
      const Index left =
          std::max<Index>(*limit - read_number(group / "memory.stat", used_key).value_or(0), 0);
      least = std::min(least.value_or(left), left);
    }
  }
  return least;
}

Index container_cores(const std::filesystem::path& root) {
  Index cores = std::thread::hardware_concurrency();
  for (const std::filesystem::path& group : control_groups("cpuset", root)) {
    for (const char* name : {"cpuset.cpus.effective", "cpuset.effective_cpus"}) {
      std::string listed;
      std::ifstream(group / name) >> listed;
      if (const auto cpus = parse_indices(listed, CPU_SETSIZE))
        cores = std::min(cores, std::ssize(*cpus));
    }
  }
  for (const std::filesystem::path& group : control_groups("cpu", root)) {
    const auto quota = read_number(group / "cpu.max", "");
    const Index period = read_number(group / "cpu.max", "", 1).value_or(0);
    if (quota && period > 0) cores = std::min(cores, ceil_div(*quota, period));
  }
  return std::max<Index>(cores, 1);
}

Index available_memory() {
  const auto kilobytes = read_number("/proc/meminfo", "MemAvailable:");
  const Index bytes = kilobytes ? *kilobytes * 1024 : std::numeric_limits<Index>::max();
  return std::min(bytes, container_memory().value_or(bytes));
}

int available_cores() {
  cpu_set_t mask;
  const Index allowed = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
  return static_cast<int>(std::clamp<Index>(allowed, 1, container_cores()));
}

}  // namespace residua
