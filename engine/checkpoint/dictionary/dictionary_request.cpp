#include "engine/checkpoint/dictionary/dictionary_request.h"

#include <nlohmann/json.hpp>

#include "engine/core/files.h"
#include "engine/core/json_reader.h"

namespace residua {

DictionaryRequest DictionaryRequest::absolute() const {
  DictionaryRequest copy = *this;
  for (std::string& source : copy.sources) {
    if (is_file(source) || is_folder(source)) source = fs::absolute(source).lexically_normal();
  }
  return copy;
}

Json to_json(const DictionaryRequest& request) {
  Json json{{"sources", request.sources}};
  if (!request.site.empty()) json["site"] = request.site;
  if (request.centred) json["centred"] = *request.centred;
  if (request.scale) json["scale"] = *request.scale;
  return json;
}

DictionaryRequest dictionary_request_from(const JsonReader& stored) {
  DictionaryRequest request;
  request.sources = stored.texts("sources");
  request.site = stored.text("site", "");
  if (stored.has("centred")) request.centred = stored.flag("centred");
  request.scale = stored.optional_number("scale", 1e-9, 1e9);
  return request;
}

}  // namespace residua
