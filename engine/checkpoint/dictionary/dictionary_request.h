#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/json.h"

namespace residua {

class JsonReader;

/// Which dictionary to open, and what to take in place of what its files say.
struct DictionaryRequest {
  /// Folders, files, hub paths or a bundled name. Together they have at most one for each layer.
  std::vector<std::string> sources;
  std::string site;             ///< Where it reads the model.
  std::optional<bool> centred;  ///< Whether each token's mean is subtracted first.
  std::optional<double> scale;  ///< A factor on its input that was not folded into its weights.

  bool operator==(const DictionaryRequest&) const = default;
  bool is_given() const { return !sources.empty(); }
  /// With its local sources as absolute paths.
  DictionaryRequest absolute() const;
};

Json to_json(const DictionaryRequest& request);
DictionaryRequest dictionary_request_from(const JsonReader& stored);

}  // namespace residua
