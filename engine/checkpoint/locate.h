#pragma once

#include <optional>
#include <string>

#include "engine/core/files.h"
#include "engine/core/task.h"

namespace residua {

struct Location {
  fs::path folder;
  std::optional<fs::path> weights_file;  ///< If one was named.
  std::string origin;                    ///< The repository's or the folder's own name.
  /// A LoRA adapter's weights file, if the folder has one and no other file was named.
  std::optional<fs::path> adapter;
  std::vector<std::string> notes;  ///< What was chosen, or passed over.

  bool has_weights() const;
  /// The weights file or index. Throws if the folder has none.
  fs::path weights() const;
};

/// `name` is a path if one exists, else a hub id. Without `with_weights`, only a hub model's
/// config and tokenizer are fetched.
Location locate_model(const std::string& name, bool with_weights, const Task& task);

/// The file or folder that `name` stands for on this machine: a path, a bundled model, or one in
/// the hub's cache. No network call is made.
std::optional<fs::path> find_locally(const std::string& name);

/// A file that `read_tokenizer` takes, from a file, a folder or a hub id.
fs::path locate_tokenizer(const std::string& name, const Task& task);

}  // namespace residua
