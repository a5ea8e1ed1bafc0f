#include "engine/checkpoint/bundled.h"

#include <algorithm>

namespace residua {

fs::path bundled_folder(const char* kind) {
  std::error_code ignored;
  const fs::path prefix = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  for (const char* place : {"share/residua", "resources"}) {
    if (is_folder(prefix / place / kind)) return prefix / place / kind;
  }
  return fs::path(RESIDUA_RESOURCES) / kind;
}

std::optional<fs::path> bundled_model(const std::string& name) {
  const fs::path folder = bundled_folder("models") / name;
  return name.find('/') == name.npos && is_file(folder / "config.json") ? std::optional(folder)
                                                                        : std::nullopt;
}

fs::path recipe_path(const std::string& name) {
  const fs::path bundled = bundled_folder("recipes") / (name + ".toml");
  return !is_file(name) && name.find('/') == name.npos && is_file(bundled) ? bundled
                                                                           : fs::path(name);
}

std::vector<std::string> bundled_recipes() {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(bundled_folder("recipes"), ignored)) {
    if (entry.path().extension() == ".toml") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace residua
