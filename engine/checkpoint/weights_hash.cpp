#include "engine/checkpoint/weights_hash.h"

#include <fmt/format.h>

#include "engine/core/atomic_file.h"
#include "engine/core/digest.h"
#include "engine/core/system.h"

namespace residua {
namespace {

constexpr std::size_t kHashDigits = 64;
// Smaller files are hashed faster than a record of them is written.
constexpr Index kWorthRemembering = 8 << 20;

std::optional<std::string> hub_blob_name(const fs::path& path) {
  std::error_code failure;
  const fs::path target = fs::read_symlink(path, failure);
  const std::string name = target.filename();
  const bool is_blob = !failure && target.parent_path().filename() == "blobs";
  return is_blob && is_hex(name, kHashDigits) ? std::optional(name) : std::nullopt;
}

std::string hash_contents(const MappedFile& file, const Task& task) {
  constexpr std::size_t kBlock = 4 << 20;
  Digest digest(Digest::Kind::Sha256);
  for (std::size_t at = 0; at < file.bytes().size(); at += kBlock) {
    task.report({"Hashing the weights", static_cast<Index>(at), file.stamp().size});
    const std::string_view block = file.bytes().substr(at, kBlock);
    digest.add(block);
    file.release(block);
  }
  file.check_unchanged();
  return digest.finish();
}

std::string hash_file(const MappedFile& file, const Task& task) {
  if (const auto name = hub_blob_name(file.path())) return *name;
  if (file.stamp().size < kWorthRemembering) return hash_contents(file, task);

  std::error_code ignored;
  const std::string key = fmt::format("{}\n{}\n{}", fs::canonical(file.path(), ignored).string(),
                                      file.stamp().size, file.stamp().modified_ns);
  const fs::path record = user_cache_folder() / "residua" / "hashes-v2" / sha256(key);
  // The record is the hash and then its checksum. It only saves time: if it is damaged or cannot be
  // written, the hash is still right.
  std::string stored;
  try {
    stored = read_file(record, 2 * kHashDigits);
  } catch (const Error&) {
    stored.clear();
  }
  std::string hash = stored.substr(0, kHashDigits);
  if (stored == hash + sha256(key + hash)) return hash;
  hash = hash_contents(file, task);
  try {
    fs::create_directories(record.parent_path(), ignored);
    write_atomically(record, hash + sha256(key + hash));
  } catch (const Error&) {
    return hash;
  }
  return hash;
}

}  // namespace

std::string weights_hash(const WeightFiles& weights, const Task& task) {
  if (weights.files.size() == 1 && weights.prefix.empty())
    return hash_file(*weights.files.front(), task);
  std::string lines;
  for (const auto& file : weights.files) lines += hash_file(*file, task) + "\n";
  // Two models in one file are not one model.
  return sha256(lines + weights.prefix);
}

}  // namespace residua
