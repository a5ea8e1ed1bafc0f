#include "engine/train/recipe_table.h"

#include <sstream>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/core/text_decoder.h"

namespace residua::train {

Json read_toml(const fs::path& path) try {
  const std::string text = read_text_file(path, 100'000);
  // The TOML library recurses once for each dot in a key.
  if (constexpr Index kMaxDots = 3000; std::ranges::count(text, '.') > kMaxDots) {
    throw Error(path, "the recipe has more than the limit of " + counted(kMaxDots, "dot"),
                "Check that it is the right file. For many files of text, name their folder");
  }
  std::ostringstream json;
  json << toml::json_formatter(toml::parse(text));
  return parse_json(json.str(), path);
} catch (const toml::parse_error& error) {
  throw Error(path,
              fmt::format("line {} is not TOML ({})", error.source().begin.line,
                          printable(error.description())),
              "Compare it with one of the recipes that come with Residua");
}

std::string path_beside(const fs::path& source, const std::string& path) {
  return (fs::absolute(source).parent_path() / expand_path(path)).lexically_normal();
}

void refuse_unread(const JsonReader& settings, const std::string& prefix) {
  if (settings.unread().empty()) return;
  const std::string key = settings.unread().front();
  throw Error(settings.source(),
              fmt::format("a recipe has no setting '{}'",
                          printable(excerpt(key.starts_with(prefix) ? key : prefix + key))),
              "Check its spelling, and its table");
}

Table::Table(const Json& root, const char* name, const fs::path& source)
    : settings_(root.contains(name) ? root[name] : empty_, source, std::string(name) + "."),
      name_(name) {
  if (!settings_.json().is_object())
    throw Error(source, fmt::format("'{}' must be a table", name), fmt::format("Write [{}]", name));
}

void Table::read(const char* key, Index& value, Index least, Index most) {
  value = settings_.integer(key, value);
  if (value < least || value > most)
    throw settings_.invalid(key, fmt::format("from {} to {}", grouped(least), grouped(most)));
}

void Table::read(const char* key, double& value, double least, double most) {
  value = settings_.number(key, value);
  if (!(value >= least && value <= most))
    throw settings_.invalid(key, fmt::format("from {:g} to {:g}", least, most));
}

void Table::read(const char* key, std::string& value, const std::vector<std::string>& choices) {
  value = settings_.text(key, value);
  if (std::ranges::count(choices, value) == 0)
    throw settings_.invalid(key, "one of " + join(choices, ", "));
}

void Table::read(CorpusRequest& corpus) {
  const Json* paths = settings_.find("corpus");
  corpus.paths = paths != nullptr && paths->is_string() ? std::vector{settings_.text("corpus")}
                                                        : settings_.texts("corpus");
  for (std::string& path : corpus.paths) path = path_beside(settings_.source(), path);
  corpus.column = settings_.text("column", "");
  read("max_tokens", corpus.max_tokens, 1, 2'000'000'000);
}

}  // namespace residua::train
