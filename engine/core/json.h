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
/// The same, for a row of a data file. If the text is no JSON value, or is made of more than
/// `most_values`, `fault` says why, as a clause.
Json parse_json_row(std::string_view text, Index most_values, std::string& fault);
/// A file that must hold one JSON object.
Json read_json_object(const std::filesystem::path& path);

/// Never throws on bad UTF-8; numbers that are not finite become null.
std::string to_text(const Json& value, int indent = -1);

}  // namespace residua
