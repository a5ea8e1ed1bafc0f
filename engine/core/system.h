#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>

#include "engine/core/types.h"

namespace residua {

/// The first of these environment variables that is set and not empty.
std::optional<std::string> environment(std::initializer_list<const char*> names);

/// Expands a leading `~`, `$VAR` and `${VAR}`.
std::filesystem::path expand_path(const std::string& path);

/// `$XDG_CACHE_HOME`, else `~/.cache`.
std::filesystem::path user_cache_folder();

/// Bytes that this process could still fill without swapping, within any container limit.
Index available_memory();

/// What the tightest of this process's control groups has left; nothing if none has a limit. `root`
/// stands for "/".
std::optional<Index> container_memory(const std::filesystem::path& root = "/");
/// Processors that this process shares with the others of its cpuset, within any quota.
Index container_cores(const std::filesystem::path& root = "/");

/// Processors that this process may use, within any affinity mask or container quota.
int available_cores();

}  // namespace residua
