#include "engine/core/json_reader.h"

#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"

namespace residua {
namespace {

const Json* typed(JsonReader& settings, const std::string& key, bool required, Json::value_t type,
                  const char* expected) {
  const Json* value = required ? &settings.at(key) : settings.find(key);
  if (value == nullptr) return nullptr;
  const bool fits =
      type == Json::value_t::number_float ? value->is_number() : value->type() == type;
  if (!fits) throw settings.invalid(key, expected);
  return value;
}

}  // namespace

JsonReader::JsonReader(const Json& object, std::string source, std::string prefix)
    : object_(&object), source_(std::move(source)), prefix_(std::move(prefix)) {}

bool JsonReader::mentions(const std::string& key) const { return object_->contains(key); }

const Json* JsonReader::find(const std::string& key) {
  read_.insert(key);
  const auto found = object_->find(key);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

const Json& JsonReader::at(const std::string& key) {
  if (const Json* value = find(key)) return *value;
  throw Error(source_, fmt::format("the setting '{}{}' is missing", prefix_, key),
              "Add it, or use the file that came with the model");
}

Index JsonReader::integer(const std::string& key, std::optional<Index> fallback) {
  constexpr const char* kExpected = "a whole number";
  const Json* value = typed(*this, key, !fallback, Json::value_t::number_float, kExpected);
  if (value == nullptr) return *fallback;
  const auto real = value->get<double>();
  if (real != std::floor(real) || std::abs(real) > 1e15) throw invalid(key, kExpected);
  return static_cast<Index>(real);
}

double JsonReader::number(const std::string& key, std::optional<double> fallback) {
  const Json* value = typed(*this, key, !fallback, Json::value_t::number_float, "a number");
  return value != nullptr ? value->get<double>() : *fallback;
}

double JsonReader::positive(const std::string& key, std::optional<double> fallback) {
  const double value = number(key, fallback);
  if (!(value > 1e-30 && value < 1e30)) throw invalid(key, "a positive number");
  return value;
}

bool JsonReader::flag(const std::string& key, std::optional<bool> fallback) {
  const Json* value = typed(*this, key, !fallback, Json::value_t::boolean, "true or false");
  return value != nullptr ? value->get<bool>() : *fallback;
}

std::string JsonReader::text(const std::string& key, const std::optional<std::string>& fallback) {
  const Json* value = typed(*this, key, !fallback, Json::value_t::string, "text");
  return value != nullptr ? value->get<std::string>() : *fallback;
}

std::vector<std::string> JsonReader::texts(const std::string& key) {
  constexpr const char* kExpected = "a list of texts";
  std::vector<std::string> items;
  if (const Json* list = typed(*this, key, false, Json::value_t::array, kExpected)) {
    for (const Json& item : *list) {
      if (!item.is_string()) throw invalid(key, kExpected);
      items.push_back(item.get<std::string>());
    }
  }
  return items;
}

std::vector<JsonReader> JsonReader::sections(const std::string& key) {
  constexpr const char* kExpected = "a list of objects";
  std::vector<JsonReader> items;
  if (const Json* list = typed(*this, key, false, Json::value_t::array, kExpected)) {
    for (const Json& item : *list) {
      if (!item.is_object()) throw invalid(key, kExpected);
      items.emplace_back(item, source_, fmt::format("{}{}[{}].", prefix_, key, items.size()));
    }
  }
  return items;
}

std::optional<JsonReader> JsonReader::section(const std::string& key) {
  const Json* value = typed(*this, key, false, Json::value_t::object, "an object");
  if (value == nullptr) return std::nullopt;
  return JsonReader(*value, source_, prefix_ + key + ".");
}

void JsonReader::ignore(std::initializer_list<const char*> keys) {
  read_.insert(keys.begin(), keys.end());
}

void JsonReader::require_off(std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    const Json* value = find(key);
    if (value != nullptr && *value != Json(false) && *value != Json(0)) throw unsupported(key);
  }
}

std::vector<std::string> JsonReader::unread() const {
  std::vector<std::string> keys;
  for (auto item = object_->begin(); item != object_->end(); ++item) {
    if (!item->is_null() && !read_.contains(item.key())) keys.push_back(item.key());
  }
  return keys;
}

std::string JsonReader::quoted(const std::string& key) const {
  const std::string value = mentions(key) ? excerpt(to_text(object_->at(key))) : "absent";
  return fmt::format("'{}{}' is {}", prefix_, excerpt(key), value);
}

Error JsonReader::invalid(const std::string& key, const std::string& expected) const {
  return {source_, fmt::format("{}, but must be {}", quoted(key), expected),
          "Correct it, or use the file that came with the model"};
}

Error JsonReader::unsupported(const std::string& key, const std::string& supported) const {
  return {source_, quoted(key) + ", which Residua does not support",
          supported.empty() ? "Use a model without this setting" : "It supports " + supported};
}

}  // namespace residua
