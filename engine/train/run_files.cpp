#include "engine/train/run_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

namespace residua::train {

void make_folder(const fs::path& path) {
  if (std::error_code failure; !fs::create_directories(path, failure) && failure)
    throw Error(path, "the folder cannot be made (" + failure.message() + ")", "Choose another");
}

void require_empty_folder(const fs::path& path, const char* other) {
  // A hidden file may be what a kill left of the first write.
  const bool has_files = std::ranges::any_of(
      list_folder(path), [](const std::string& name) { return !name.starts_with('.'); });
  if (is_file(path) || has_files) {
    throw Error(path, fmt::format("it is neither empty nor {}, and is left as it is", other),
                "Choose another folder");
  }
}

void hold_folder(const fs::path& path, std::optional<File>& hold) {
  make_folder(path);
  if (flock(hold.emplace(path, O_RDONLY).descriptor(), LOCK_EX | LOCK_NB) != 0 &&
      errno == EWOULDBLOCK)
    throw Error(path, "another program is training in it", "Wait for it, or choose another folder");
}

std::vector<float> digested(Digest& digest, std::vector<float> values) {
  digest.add({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  return values;
}

std::vector<float> as_tensor(Digest& digest) {
  const std::string digits = digest.finish();
  return {digits.begin(), digits.end()};
}

}  // namespace residua::train
