#pragma once

#include <optional>

#include "engine/core/digest.h"
#include "engine/core/files.h"

// What the folders of models and of dictionaries in training have alike.

namespace residua::train {

void make_folder(const fs::path& path);
/// Throws unless it is new or empty. `other` is what else it could have been.
void require_empty_folder(const fs::path& path, const char* other);
/// Makes the folder, and keeps other programs from training in it for as long as `hold` lasts.
void hold_folder(const fs::path& path, std::optional<File>& hold);

/// Adds the values to the checksum of an optimiser's state, and returns them.
std::vector<float> digested(Digest& digest, std::vector<float> values);
/// That checksum as it is stored: a number for each of its hexadecimal digits.
std::vector<float> as_tensor(Digest& digest);

}  // namespace residua::train
