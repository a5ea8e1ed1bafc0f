#pragma once

#include <optional>
#include <string>
#include <vector>

namespace residua::hub {

struct RepoId {
  std::string name;  ///< "gpt2" or "org/name"
  std::string revision = "main";

  /// As the user would type it.
  std::string text() const { return revision == "main" ? name : name + "@" + revision; }
};

/// From `name`, `org/name`, `org/name@revision`, a model page's address, or one of
/// TransformerLens's aliases. Nothing if the text cannot be an id.
std::optional<RepoId> parse_repo_id(std::string text);

/// `name` first, then any other name that the hub has for the same repository.
std::vector<std::string> equivalent_names(const std::string& name);

}  // namespace residua::hub
