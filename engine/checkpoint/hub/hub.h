#pragma once

#include <optional>

#include "engine/checkpoint/hub/repo_id.h"
#include "engine/core/files.h"
#include "engine/core/task.h"

namespace residua::hub {

enum class Want {
  Text,   ///< The tokenizer, and the config if there is one.
  Model,  ///< The weights too.
  Files,  ///< Those that are asked for by name.
};

/// Thrown in place of any network call, for a task that may not download. It is no `Error`, so that
/// nothing takes it for a fault of the model's and goes on without the file.
struct DownloadNeeded : std::exception {
  DownloadNeeded(RepoId of, Want which) : repo(std::move(of)), want(which) {}
  const char* what() const noexcept override { return "This needs a download from the hub."; }

  RepoId repo;
  Want want;
};

/// Bytes, from the hub's list of the repository's files. Nothing is downloaded.
std::optional<Index> download_size(const DownloadNeeded& download, const Task& task);

/// A snapshot folder, in Hugging Face's own cache, that holds what is wanted. If the cache has it
/// already, no network call is made.
fs::path fetch(const RepoId& repo, Want want, const Task& task);

/// The same for the first of these sets of files that the repository has. Nothing if it has none.
std::optional<fs::path> fetch_one_of(const RepoId& repo,
                                     const std::vector<std::vector<std::string>>& sets,
                                     const Task& task);

/// Its snapshot in the cache, whole or not. No network call is made.
std::optional<fs::path> cached_snapshot(const RepoId& repo);

/// The snapshot of `revision` in one repository's folder of the cache.
std::optional<fs::path> snapshot_in(const fs::path& repo_folder, const std::string& revision);

}  // namespace residua::hub
