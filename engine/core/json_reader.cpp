#include "engine/core/json_reader.h"

#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"

namespace residua {
namespace {

const Json* typed(const JsonReader& settings, const std::string& key, bool required,
                  Json::value_t type, const char* expected) {
  const Json* value = required ? &settings.at(key) : settings.find(key);
  if (value == nullptr) return nullptr;
  const bool fits =
      type == Json::value_t::number_float ? value->is_number() : value->type() == type;
  if (!fits) throw settings.invalid(key, expected);
  return value;
}

bool is_whole_in(const Json& value, Index least, Index most) {
  if (value.is_number_unsigned() && value.get<Index>() < 0) return false;
  if (value.is_number_integer()) return value.get<Index>() >= least && value.get<Index>() <= most;
  const double real =
      value.is_number() && std::abs(value.get<double>()) < 1e18 ? value.get<double>() : NAN;
  return real == std::floor(real) && real >= static_cast<double>(least) &&
         real <= static_cast<double>(most);
}

}  // namespace

JsonReader::JsonReader(const Json& object, std::string source, std::string prefix)
    : object_(&object), source_(std::move(source)), prefix_(std::move(prefix)) {}

JsonReader JsonReader::of_model(const Json& object, std::string source) {
  JsonReader reader(object, std::move(source));
  reader.otherwise_ = ", or use the file that came with the model";
  return reader;
}

JsonReader JsonReader::of_dictionary(const Json& object, std::string source) {
  JsonReader reader(object, std::move(source));
  reader.subject_ = "dictionary";
  reader.otherwise_ = ", or use the file that came with the dictionary";
  return reader;
}

JsonReader JsonReader::of_saved(const Json& object, std::string source) {
  JsonReader reader(object, std::move(source));
  reader.otherwise_ = ", or use an earlier copy";
  return reader;
}

JsonReader JsonReader::of_row(const Json& object, std::string source) {
  JsonReader reader(object, std::move(source));
  reader.noun_ = "field";
  reader.otherwise_ = ", or remove the row";
  return reader;
}

Index JsonReader::require_format(const std::string& format, Index newest) const {
  if (!has("format") || at("format") != format)
    throw Error(source_, fmt::format("it is not a {} file", format), "Choose another file");
  const Index own = integer_in("format_version", 1, 1'000'000);
  if (own <= newest) return own;
  throw Error(source_,
              fmt::format("its format is version {}, and this Residua reads up to {}", own, newest),
              "Use a newer Residua");
}

std::vector<std::string> JsonReader::keys() const {
  std::vector<std::string> all;
  for (auto item = object_->begin(); item != object_->end(); ++item) all.push_back(item.key());
  return all;
}

bool JsonReader::mentions(const std::string& key) const { return object_->contains(key); }

const Json* JsonReader::find(const std::string& key) const {
  read_.insert(key);
  const auto found = object_->find(key);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

const Json& JsonReader::at(const std::string& key) const {
  if (const Json* value = find(key)) return *value;
  throw Error(source_, fmt::format("the {} '{}{}' is missing", noun_, prefix_, key),
              std::string("Add it") + otherwise_);
}

Index JsonReader::integer(const std::string& key, std::optional<Index> fallback) const {
  constexpr const char* kExpected = "a whole number";
  const Json* value = typed(*this, key, !fallback, Json::value_t::number_float, kExpected);
  if (value == nullptr) return *fallback;
  // Past 2^53 a double would lose digits, as of a seed.
  if (value->is_number_integer() && (!value->is_number_unsigned() || value->get<Index>() >= 0))
    return value->get<Index>();
  const auto real = value->get<double>();
  if (real != std::floor(real) || std::abs(real) > 1e15) throw invalid(key, kExpected);
  return static_cast<Index>(real);
}

double JsonReader::number(const std::string& key, std::optional<double> fallback) const {
  const Json* value = typed(*this, key, !fallback, Json::value_t::number_float, "a number");
  return value != nullptr ? value->get<double>() : *fallback;
}

double JsonReader::positive(const std::string& key, std::optional<double> fallback) const {
  const double value = number(key, fallback);
  if (!(value > 1e-30 && value < 1e30)) throw invalid(key, "a positive number");
  return value;
}

bool JsonReader::flag(const std::string& key, std::optional<bool> fallback) const {
  const Json* value = typed(*this, key, !fallback, Json::value_t::boolean, "true or false");
  return value != nullptr ? value->get<bool>() : *fallback;
}

std::string JsonReader::text(const std::string& key,
                             const std::optional<std::string>& fallback) const {
  const Json* value = typed(*this, key, !fallback, Json::value_t::string, "text");
  return value != nullptr ? value->get<std::string>() : *fallback;
}

Index JsonReader::integer_in(const std::string& key, Index least, Index most) const {
  if (!is_whole_in(at(key), least, most))
    throw invalid(key, fmt::format("a whole number from {} to {}", least, most));
  return at(key).get<Index>();
}

std::optional<Index> JsonReader::optional_integer(const std::string& key, Index least,
                                                  Index most) const {
  return has(key) ? std::optional(integer_in(key, least, most)) : std::nullopt;
}

std::optional<double> JsonReader::optional_number(const std::string& key, double least,
                                                  double most) const {
  const double value = number(key, NAN);
  if (!std::isfinite(value)) return std::nullopt;
  if (value < least || value > most) throw invalid(key, fmt::format("from {} to {}", least, most));
  return value;
}

std::optional<Index> JsonReader::place_among(const std::string& key,
                                             const std::vector<std::string>& names) const {
  if (!has(key)) return std::nullopt;
  const auto found = std::ranges::find(names, text(key));
  if (found == names.end()) throw invalid(key, "one of " + join(names, ", "));
  return found - names.begin();
}

std::vector<Index> JsonReader::integers(const std::string& key, Index least, Index most) const {
  std::vector<Index> items;
  if (const Json* list = typed(*this, key, false, Json::value_t::array, "a list of numbers")) {
    for (const Json& item : *list) {
      if (!is_whole_in(item, least, most))
        throw invalid(key, fmt::format("a list of whole numbers from {} to {}", least, most));
      items.push_back(item.get<Index>());
    }
  }
  return items;
}

std::vector<std::string> JsonReader::texts(const std::string& key) const {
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

std::vector<JsonReader> JsonReader::sections(const std::string& key) const {
  constexpr const char* kExpected = "a list of objects";
  std::vector<JsonReader> items;
  if (const Json* list = typed(*this, key, false, Json::value_t::array, kExpected)) {
    for (const Json& item : *list) {
      if (!item.is_object()) throw invalid(key, kExpected);
      items.push_back(inner(item, fmt::format("{}[{}]", key, items.size())));
    }
  }
  return items;
}

std::optional<JsonReader> JsonReader::section(const std::string& key) const {
  const Json* value = typed(*this, key, false, Json::value_t::object, "an object");
  if (value == nullptr) return std::nullopt;
  return inner(*value, key);
}

JsonReader JsonReader::section_or_empty(const std::string& key) const {
  static const Json empty = Json::object();
  return section(key).value_or(inner(empty, key));
}

JsonReader JsonReader::inner(const Json& object, const std::string& name) const {
  JsonReader reader(object, source_, prefix_ + name + ".");
  reader.noun_ = noun_;
  reader.subject_ = subject_;
  reader.otherwise_ = otherwise_;
  return reader;
}

void JsonReader::ignore(std::initializer_list<const char*> keys) const {
  read_.insert(keys.begin(), keys.end());
}

void JsonReader::require_off(std::initializer_list<const char*> keys) const {
  for (const char* key : keys) {
    const Json* value = find(key);
    if (value != nullptr && *value != Json(false) && *value != Json(0)) throw unsupported(key);
  }
}

std::vector<std::string> JsonReader::unread() const {
  std::vector<std::string> all = keys();
  std::erase_if(all, [&](const std::string& key) {
    return object_->at(key).is_null() || read_.contains(key);
  });
  return all;
}

std::string JsonReader::quoted(const std::string& key) const {
  const std::string value = mentions(key) ? excerpt(to_text(object_->at(key))) : "absent";
  return fmt::format("'{}{}' is {}", prefix_, excerpt(key), value);
}

Error JsonReader::invalid(const std::string& key, const std::string& expected) const {
  return {source_, fmt::format("{}, but must be {}", quoted(key), expected),
          std::string("Correct it") + otherwise_};
}

Error JsonReader::unsupported(const std::string& key, const std::string& supported) const {
  return {source_, quoted(key) + ", which Residua does not support",
          supported.empty() ? fmt::format("Use a {} without this setting", subject_)
                            : "It supports " + supported};
}

}  // namespace residua
