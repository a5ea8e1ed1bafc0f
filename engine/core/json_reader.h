#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/core/error.h"
#include "engine/core/json.h"

namespace residua {

/// Typed reads from a JSON object, with errors that name the file and the key. It remembers what
/// was read, so that a setting nobody looked at can be noticed. Null counts as absent. A read with
/// no fallback requires the key. The object must outlive this.
class JsonReader {
 public:
  JsonReader(const Json& object, std::string source, std::string prefix = {});

  const std::string& source() const { return source_; }
  const Json& json() const { return *object_; }

  /// True if the key is there, even as null. Does not count as a read.
  bool mentions(const std::string& key) const;
  const Json* find(const std::string& key);
  const Json& at(const std::string& key);

  Index integer(const std::string& key, std::optional<Index> fallback = {});
  double number(const std::string& key, std::optional<double> fallback = {});
  double positive(const std::string& key, std::optional<double> fallback = {});
  bool flag(const std::string& key, std::optional<bool> fallback = {});
  std::string text(const std::string& key, const std::optional<std::string>& fallback = {});
  /// The lists are empty when absent.
  std::vector<std::string> texts(const std::string& key);
  std::vector<JsonReader> sections(const std::string& key);
  std::optional<JsonReader> section(const std::string& key);

  void ignore(std::initializer_list<const char*> keys);
  /// Fails unless each key is absent, false or zero.
  void require_off(std::initializer_list<const char*> keys);
  std::vector<std::string> unread() const;

  Error invalid(const std::string& key, const std::string& expected) const;
  Error unsupported(const std::string& key, const std::string& supported = {}) const;

 private:
  std::string quoted(const std::string& key) const;

  const Json* object_;
  std::string source_;
  std::string prefix_;
  std::set<std::string> read_;
};

}  // namespace residua
