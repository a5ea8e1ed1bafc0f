#pragma once

#include <string>

namespace residua {

struct OpenRequest {
  /// A folder, a weights file, or a hub id.
  std::string model;
  /// A file to use in place of the model's config.json; or, if it begins with a brace, a JSON
  /// object of settings to lay over it.
  std::string config;
  /// A tokenizer.json, a folder or a hub id, in place of the model's own tokenizer.
  std::string tokenizer;

  bool operator==(const OpenRequest&) const = default;
};

}  // namespace residua
