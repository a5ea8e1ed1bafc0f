#pragma once

#include <nlohmann/json.hpp>

#include "engine/core/files.h"
#include "engine/core/json_reader.h"
#include "engine/corpus/corpus.h"

namespace residua::train {

/// A recipe's TOML file, as JSON.
Json read_toml(const fs::path& path);
/// A path that the recipe at `source` gives, from that recipe's folder.
std::string path_beside(const fs::path& source, const std::string& path);
/// Throws for a setting that has not been read. `prefix` is its table's name and a dot.
void refuse_unread(const JsonReader& settings, const std::string& prefix = {});

/// One table of a recipe. Each read leaves the value as it is if the key is absent.
class Table {
 public:
  Table(const Json& root, const char* name, const fs::path& source);

  JsonReader& settings() { return settings_; }
  void read(const char* key, Index& value, Index least, Index most);
  void read(const char* key, double& value, double least, double most);
  void read(const char* key, std::string& value, const std::vector<std::string>& choices);
  /// From the keys corpus, column and max_tokens.
  void read(CorpusRequest& corpus);
  void finish() const { refuse_unread(settings_, std::string(name_) + "."); }

 private:
  Json empty_ = Json::object();
  JsonReader settings_;
  const char* name_;
};

}  // namespace residua::train
