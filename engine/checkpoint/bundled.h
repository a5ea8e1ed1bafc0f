#pragma once

#include <optional>
#include <vector>

#include "engine/core/files.h"

namespace residua {

/// What comes with the program: "models" or "recipes". It is in share/residua beside an installed
/// program's folder, and otherwise in the source tree.
fs::path bundled_folder(const char* kind);
/// The folder of a bundled model, such as "tiny-attn-2l".
std::optional<fs::path> bundled_model(const std::string& name);
/// The file of a bundled recipe of that name, unless the name is a path that exists.
fs::path recipe_path(const std::string& name);
std::vector<std::string> bundled_recipes();

}  // namespace residua
