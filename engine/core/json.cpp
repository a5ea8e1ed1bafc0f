#include "engine/core/json.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/core/files.h"
#include "engine/core/foreign_files.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

// Bounds the nesting, since copying and printing recurse, and replaces Python's own literals.
std::string vetted(std::string_view text, const std::string& source) {
  std::string out;
  std::size_t copied = 0;
  Index depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    } else if (c == '[' || c == '{') {
      if (++depth <= kMaxJsonDepth) continue;
      throw Error(source, fmt::format("JSON is nested past the limit of {} levels", kMaxJsonDepth),
                  "Check that it is the right file");
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == 'N' || c == 'I' || c == '-') {
      for (const std::string_view literal : {"NaN", "Infinity", "-Infinity"}) {
        if (!text.substr(at).starts_with(literal)) continue;
        out.append(text.substr(copied, at - copied)).append("null");
        copied = at + literal.size();
        at = copied - 1;
        break;
      }
    }
  }
  return out.append(text.substr(copied));
}

}  // namespace

Json parse_json(std::string_view text, const std::string& source) {
  try {
    return Json::parse(vetted(text, source));
  } catch (const Json::exception& error) {
    reject_foreign_file(text, source);
    std::string_view detail = error.what();
    detail.remove_prefix(detail.find(']') + 2);
    throw Error(source, "the JSON is not valid: " + excerpt(detail.substr(0, detail.find(';'))),
                "Correct it, or download the file again");
  }
}

Json read_json_object(const fs::path& path) {
  Json value = parse_json(read_text_file(path, kMaxJsonBytes), path);
  if (!value.is_object()) {
    throw Error(path, fmt::format("holds a JSON {}, not an object", value.type_name()),
                "Check that it is the right file");
  }
  return value;
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace residua
