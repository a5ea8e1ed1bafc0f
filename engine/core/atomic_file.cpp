#include "engine/core/atomic_file.h"

#include <array>
#include <map>
#include <mutex>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/core/scratch_files.h"

namespace residua {
namespace {

constexpr int kMaxLinks = 40;

ScratchName draft_name() { return {".residua-", ".tmp"}; }

// Tells one version of a file from the next. All zeros if there is no file.
using FileVersion = std::array<Index, 4>;

FileVersion version_of(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {static_cast<Index>(status.st_ino), status.st_size, status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

// What this process knows of the files that it writes.
struct Outputs {
  std::mutex mutex;
  std::map<fs::path, FileVersion> claimed;
  std::set<fs::path> swept_folders;
};

Outputs& outputs() {
  static Outputs all;
  return all;
}

// Listing a large folder is slow, so it is done only for the first of many small files.
void sweep(const fs::path& folder, bool again) {
  if (const std::lock_guard lock(outputs().mutex);
      !outputs().swept_folders.insert(folder).second && !again)
    return;
  for (const fs::path& path : draft_name().abandoned_in(folder, std::chrono::days(1)))
    unlink(path.c_str());
}

// Even a link to a file that does not exist yet is followed.
fs::path behind_links(const fs::path& destination) {
  std::error_code failure;
  fs::path path = fs::absolute(destination, failure);
  for (int links = 0; fs::is_symlink(path, failure); ++links) {
    if (links == kMaxLinks)
      throw Error(destination, "its links lead round in a circle", "Choose another name");
    path = path.parent_path() / fs::read_symlink(path, failure);
  }
  const fs::path folder = fs::canonical(path.parent_path(), failure);
  return failure ? path : folder / path.filename();
}

void take_mode_and_owner(const File& draft, const fs::path& old) {
  struct stat status{};
  if (stat(old.c_str(), &status) != 0) return;
  // Only root may give a file away, and some file systems have neither owners nor modes.
  if (fchown(draft.descriptor(), status.st_uid, status.st_gid) != 0)
    std::ignore = fchown(draft.descriptor(), static_cast<uid_t>(-1), status.st_gid);
  fchmod(draft.descriptor(), status.st_mode & 0777);
}

// Returns false, and moves nothing, if `target` is no longer as `expected`.
bool move_unless_changed(const fs::path& draft, const fs::path& target,
                         const FileVersion& expected) {
  // A link is made only if its name is free, even on file systems that have no locks.
  if (expected == FileVersion{} && link(draft.c_str(), target.c_str()) == 0) {
    unlink(draft.c_str());
    return true;
  }
  const File old(open(target.c_str(), O_WRONLY | O_CLOEXEC), target);
  if (flock(old.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  if (is_file(target) && version_of(target) != expected) return false;
  if (rename(draft.c_str(), target.c_str()) != 0) throw file_error(target, "be written");
  return true;
}

}  // namespace

fs::path writable_target(const fs::path& destination) {
  std::error_code ignored;
  if (fs::exists(destination, ignored) && !is_file(destination)) {
    throw Error(destination,
                is_folder(destination) ? "it is a folder" : "it is a pipe or a device, not a file",
                "Choose another name");
  }
  if (is_read_only(destination))
    throw Error(destination, "it is read-only", "Choose another name, or make it writable");
  fs::path target = behind_links(destination);
  if (!is_folder(target.parent_path()))
    throw Error(destination, "its folder does not exist", "Create the folder, or choose another");
  if (access(target.parent_path().c_str(), W_OK) != 0) throw file_error(destination, "be written");
  return target;
}

Draft::Draft(const fs::path& destination, Name name)
    : target_(writable_target(destination)), path_(target_.parent_path() / draft_name().fresh()) {
  sweep(target_.parent_path(), name == Name::Hidden);
  // Until it has the old file's mode, it must not be readable by more people than that is.
  const mode_t mode = is_file(target_) ? 0600 : 0666;
  int descriptor = name == Name::None && is_folder("/proc/self/fd")
                       ? open(target_.parent_path().c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode)
                       : -1;
  has_name_ = descriptor < 0;
  if (has_name_) descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
  if (descriptor < 0) throw file_error(destination, "be written");
  file_.emplace(descriptor, destination);
}

Draft::~Draft() {
  if (has_name_) unlink(path_.c_str());
}

void Draft::commit() {
  take_mode_and_owner(*file_, target_);
  if (fsync(file_->descriptor()) != 0) throw file_error(file_->path(), "be written");
  if (!std::exchange(has_name_, true) &&
      linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file_->descriptor()).c_str(), AT_FDCWD,
             path_.c_str(), AT_SYMLINK_FOLLOW) != 0)
    throw file_error(file_->path(), "be written");
  const std::lock_guard lock(outputs().mutex);
  const auto claim = outputs().claimed.find(target_);
  if (claim == outputs().claimed.end()) {
    if (rename(path_.c_str(), target_.c_str()) != 0) throw file_error(file_->path(), "be written");
    return;
  }
  const FileVersion own = version_of(path_);
  if (!move_unless_changed(path_, target_, claim->second)) {
    throw Error(file_->path(), "another program wrote it meanwhile, and its file is kept",
                "Choose another name");
  }
  claim->second = own;
}

OutputClaim::OutputClaim(const fs::path& destination) : target_(behind_links(destination)) {
  const std::lock_guard lock(outputs().mutex);
  is_first_ = outputs().claimed.emplace(target_, version_of(target_)).second;
}

OutputClaim::~OutputClaim() {
  const std::lock_guard lock(outputs().mutex);
  if (is_first_) outputs().claimed.erase(target_);
}

void AtomicFile::write(std::string_view bytes) {
  constexpr std::size_t kBlock = 1 << 20;
  if (pending_.size() + bytes.size() > kBlock) flush();
  if (bytes.size() > kBlock) {
    draft_.file().write(bytes);
  } else {
    pending_ += bytes;
  }
}

void AtomicFile::flush() {
  draft_.file().write(pending_);
  pending_.clear();
}

void AtomicFile::commit() {
  flush();
  draft_.commit();
}

void write_atomically(const fs::path& destination, std::string_view bytes) {
  AtomicFile file(destination);
  file.write(bytes);
  file.commit();
}

}  // namespace residua
