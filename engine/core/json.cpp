#include "engine/core/json.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/files.h"
#include "engine/core/foreign_files.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

// Bounds the nesting, since copying and printing recurse, and replaces Python's own literals.
std::string vetted(std::string_view text, Index most_values, std::string& fault) {
  std::string out;
  std::size_t copied = 0;
  Index depth = 0;
  Index commas = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    } else if (c == '[' || c == '{') {
      if (++depth <= kMaxJsonDepth) continue;
      fault = fmt::format("its JSON is nested past the limit of {} levels", kMaxJsonDepth);
      return {};
    } else if (c == ',' && ++commas >= most_values) {
      fault = "it has more than the limit of " + counted(most_values, "value");
      return {};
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

// Python writes such a string, and reads it back.
bool has_lone_surrogate(const Json::exception& error) {
  return std::string_view(error.what()).find("invalid string: surrogate") != std::string_view::npos;
}

}  // namespace

Json parse_json(std::string_view text, const std::string& source) {
  std::string fault;
  const std::string plain = vetted(text, INT64_MAX, fault);
  if (!fault.empty()) throw Error(source, fault, "Check that it is the right file");
  try {
    return Json::parse(plain);
  } catch (const Json::exception& error) {
    reject_foreign_file(text, source);
    std::string_view detail = error.what();
    detail.remove_prefix(detail.find(']') + 2);
    throw Error(source, "the JSON is not valid: " + excerpt(detail.substr(0, detail.find(';'))),
                "Correct it, or use another copy of the file");
  }
}

Json parse_json_row(std::string_view text, Index most_values, std::string& fault) {
  const std::string plain = vetted(text, most_values, fault);
  try {
    if (fault.empty()) return Json::parse(plain);
  } catch (const Json::exception& error) {
    fault = has_lone_surrogate(error)
                ? R"(it holds half of a character, a lone surrogate such as \ud83d)"
                : "it is not one JSON value";
  }
  return {};
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace residua
