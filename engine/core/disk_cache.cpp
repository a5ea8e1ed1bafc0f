#include "engine/core/disk_cache.h"

#include <algorithm>
#include <cstring>

#include "engine/core/atomic_file.h"
#include "engine/core/digest.h"
#include "engine/core/error.h"
#include "engine/core/files.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"

namespace residua {
namespace {

// An entry is the SHA-256 of its key and values, and then the values.
constexpr std::size_t kDigits = 64;

std::optional<std::vector<float>> read_entry(const fs::path& path, const std::string& key,
                                             Index limit) {
  try {
    const std::string bytes = read_file(path, limit);
    if (bytes.size() < kDigits || !bytes.starts_with(sha256(key + bytes.substr(kDigits))))
      return std::nullopt;
    std::vector<float> values((bytes.size() - kDigits) / 4);
    std::copy(bytes.begin() + kDigits, bytes.end(), reinterpret_cast<char*>(values.data()));
    std::error_code ignored;
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
    return values;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void shrink(const fs::path& folder, Index limit) {
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (const fs::path& path : fs::directory_iterator(folder))
    entries.emplace_back(fs::last_write_time(path), path);
  std::ranges::sort(entries, std::greater());
  for (const auto& [time, path] : entries) {
    limit -= static_cast<Index>(fs::file_size(path));
    if (limit < 0) fs::remove(path);
  }
}

}  // namespace

std::vector<float> cached(const std::string& key,
                          const std::function<std::vector<float>()>& compute) {
  const Index megabytes = parse_index(environment({"RESIDUA_CACHE_MB"}).value_or("")).value_or(500);
  const Index limit = std::min<Index>(megabytes, 1'000'000) * 1'000'000;
  if (limit == 0) return compute();
  const fs::path path = user_cache_folder() / "residua" / "results-v1" / sha256(key);
  if (auto values = read_entry(path, key, limit)) return std::move(*values);

  std::vector<float> values = compute();
  const std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * 4);
  try {
    fs::create_directories(path.parent_path());
    write_atomically(path, sha256(key + bytes) + bytes);
    shrink(path.parent_path(), limit);
  } catch (const std::runtime_error&) {
    return values;
  }
  return values;
}

}  // namespace residua
