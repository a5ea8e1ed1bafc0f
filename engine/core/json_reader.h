#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/core/choices.h"
#include "engine/core/error.h"
#include "engine/core/json.h"

namespace residua {

/// Typed reads from a JSON object, with errors that name the file and the key. It remembers what
/// was read, so that a setting nobody looked at can be noticed. Null counts as absent. A read with
/// no fallback requires the key. The object must outlive this, and two threads must not share one.
class JsonReader {
 public:
  JsonReader(const Json& object, std::string source, std::string prefix = {});
  /// For a model's config or tokenizer, where errors advise the file that came with the model.
  static JsonReader of_model(const Json& object, std::string source);
  /// The same for a dictionary's config.
  static JsonReader of_dictionary(const Json& object, std::string source);
  /// For what Residua itself wrote, where errors advise an earlier copy.
  static JsonReader of_saved(const Json& object, std::string source);
  /// For a row of a data file, which has fields and not settings.
  static JsonReader of_row(const Json& object, std::string source);

  /// Returns the version. Refuses another format, and a version of this one past `newest`.
  Index require_format(const std::string& format, Index newest) const;

  const std::string& source() const { return source_; }
  const Json& json() const { return *object_; }

  /// True if the key is there, even as null. Does not count as a read.
  bool mentions(const std::string& key) const;
  bool has(const std::string& key) const { return find(key) != nullptr; }
  std::vector<std::string> keys() const;
  const Json* find(const std::string& key) const;
  const Json& at(const std::string& key) const;

  Index integer(const std::string& key, std::optional<Index> fallback = {}) const;
  double number(const std::string& key, std::optional<double> fallback = {}) const;
  double positive(const std::string& key, std::optional<double> fallback = {}) const;
  bool flag(const std::string& key, std::optional<bool> fallback = {}) const;
  std::string text(const std::string& key, const std::optional<std::string>& fallback = {}) const;

  /// The bounds are included.
  Index integer_in(const std::string& key, Index least, Index most) const;
  std::optional<Index> optional_integer(const std::string& key, Index least, Index most) const;
  /// A number that is not finite counts as absent, since it is written as null.
  std::optional<double> optional_number(const std::string& key, double least = -1e30,
                                        double most = 1e30) const;

  /// The place of the key's text among `names`, or nothing if the key is absent.
  std::optional<Index> place_among(const std::string& key,
                                   const std::vector<std::string>& names) const;
  template <HasChoices Enum>
  Enum choice(const std::string& key, Enum fallback) const {
    const std::optional<Index> place = place_among(key, keys_of<Enum>());
    return place ? kChoices<Enum>[*place].value : fallback;
  }

  /// The lists are empty when absent.
  std::vector<Index> integers(const std::string& key, Index least, Index most) const;
  std::vector<std::string> texts(const std::string& key) const;
  std::vector<JsonReader> sections(const std::string& key) const;
  std::optional<JsonReader> section(const std::string& key) const;
  JsonReader section_or_empty(const std::string& key) const;

  void ignore(std::initializer_list<const char*> keys) const;
  /// Fails unless each key is absent, false or zero.
  void require_off(std::initializer_list<const char*> keys) const;
  std::vector<std::string> unread() const;

  Error invalid(const std::string& key, const std::string& expected) const;
  Error unsupported(const std::string& key, const std::string& supported = {}) const;

 private:
  JsonReader inner(const Json& object, const std::string& name) const;
  std::string quoted(const std::string& key) const;

  const Json* object_;
  std::string source_;
  std::string prefix_;
  const char* noun_ = "setting";
  const char* subject_ = "model";  // what the settings describe
  const char* otherwise_ = "";     // ends each remedy
  mutable std::set<std::string> read_;
};

}  // namespace residua
