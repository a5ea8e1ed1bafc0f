#include "engine/core/system.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>

#include <sched.h>

#include "engine/core/strings.h"

namespace residua {
namespace {

// The number after `key` in a file of words; with no key, the word at `position`.
std::optional<Index> read_number(const char* path, std::string_view key, int position = 0) {
  std::ifstream file(path);
  std::string word;
  while (!key.empty() && file >> word && word != key) continue;
  for (int at = 0; at <= position; ++at) file >> word;
  return file ? parse_index(word) : std::nullopt;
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

Index available_memory() {
  const auto kilobytes = read_number("/proc/meminfo", "MemAvailable:");
  Index bytes = kilobytes ? *kilobytes * 1024 : std::numeric_limits<Index>::max();
  if (const auto limit = read_number("/sys/fs/cgroup/memory.max", "")) {
    const Index used = read_number("/sys/fs/cgroup/memory.stat", "anon").value_or(0);
    bytes = std::min(bytes, std::max<Index>(*limit - used, 0));
  }
  return bytes;
}

int available_cores() {
  cpu_set_t mask;
  Index cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
  const auto quota = read_number("/sys/fs/cgroup/cpu.max", "");
  const Index period = read_number("/sys/fs/cgroup/cpu.max", "", 1).value_or(0);
  if (quota && period > 0) cores = std::min(cores, ceil_div(*quota, period));
  return static_cast<int>(std::max<Index>(cores, 1));
}

}  // namespace residua
