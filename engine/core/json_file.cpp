// Apart from json.cpp, so that a program that only prints JSON does not need ICU.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/json.h"
#include "engine/core/text_decoder.h"

namespace residua {

Json read_json_object(const fs::path& path) {
  Json value = parse_json(read_text_file(path, kMaxJsonBytes), path);
  if (!value.is_object()) {
    throw Error(path, fmt::format("holds a JSON {}, not an object", value.type_name()),
                "Check that it is the right file");
  }
  return value;
}

}  // namespace residua
