#pragma once

#include <optional>

#include "engine/checkpoint/hub/repo_id.h"
#include "engine/core/files.h"
#include "engine/core/task.h"

namespace residua::hub {

enum class Want {
  Text,   ///< The tokenizer, and the config if there is one.
  Model,  ///< The weights too.
};

/// A snapshot folder, in Hugging Face's own cache, that holds what is wanted. If the cache has it
/// already, no network call is made.
fs::path fetch(const RepoId& repo, Want want, const Task& task);

/// Its snapshot in the cache, whole or not. No network call is made.
std::optional<fs::path> cached_snapshot(const RepoId& repo);

/// The snapshot of `revision` in one repository's folder of the cache.
std::optional<fs::path> snapshot_in(const fs::path& repo_folder, const std::string& revision);

}  // namespace residua::hub
