#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "engine/core/types.h"

namespace residua {

using Json = nlohmann::json;

constexpr Index kMaxJsonBytes = 100'000'000;
constexpr int kMaxJsonDepth = 64;

/// `source` names the text in errors. Reads Python's `NaN` and `Infinity` as null.
Json parse_json(std::string_view text, const std::string& source);
/// A file that must hold one JSON object.
Json read_json_object(const std::filesystem::path& path);

/// Never throws on bad UTF-8; numbers that are not finite become null.
std::string to_text(const Json& value, int indent = -1);

}  // namespace residua
