#include "engine/analyses/request/parameters.h"

#include <charconv>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/model/spelling.h"

namespace residua {
namespace {

using Type = Parameter::Type;

Json number_from(const std::string& word, Type type) {
  if (type == Type::Whole) return parse_index(word) ? Json(*parse_index(word)) : Json();
  double value = 0;
  const char* end = word.data() + word.size();
  return !word.empty() && std::from_chars(word.data(), end, value).ptr == end ? Json(value)
                                                                              : Json();
}

// One value, as its member's codec takes it.
Json checked(const Parameter& of, const Json& value) {
  const std::string word = value.is_string() ? value.get<std::string>() : to_text(value);
  const auto unlike = [&](const std::string& expected) {
    return UsageError(of.spelling() + ": '" + excerpt(word) + "' is not " + expected);
  };
  if (of.type == Type::Flag) {
    if (!value.is_boolean()) throw unlike("true or false");
    return value;
  }
  if (of.type == Type::Whole || of.type == Type::Real) {
    Json number = number_from(word, of.type);
    if (!number.is_null() && number.get<long double>() >= of.least &&
        number.get<long double>() <= of.most)
      return number;
    throw unlike(of.type == Type::Real
                     ? fmt::format("a number from {:g} to {:g}", of.least, of.most)
                     : "a whole number from " + grouped(static_cast<Index>(of.least)) + " to " +
                           grouped(static_cast<Index>(of.most)));
  }
  if (!value.is_string()) throw unlike("text");
  if (of.type == Type::Head && !head_named(word))
    throw Error("There is no head '" + excerpt(word) + "'",
                "Write its layer and its number, as in L5H1 or 5.1");
  if (of.options.empty() || std::ranges::count(of.options, word, &Parameter::Option::key) > 0)
    return value;
  std::vector<std::string> keys(of.options.size());
  std::ranges::transform(of.options, keys.begin(), &Parameter::Option::key);
  throw unlike("one of " + join(keys, ", "));
}

// JSON holds only UTF-8, so any other text is stored as its bytes.
Json storable(const Json& value) {
  if (value.is_array()) {
    Json list = Json::array();
    for (const Json& item : value) list.push_back(storable(item));
    return list;
  }
  const auto* text = value.get_ptr<const std::string*>();
  if (text == nullptr || escape_invalid_utf8(*text) == *text) return value;
  return {{"bytes", std::vector<std::uint8_t>(text->begin(), text->end())}};
}

Json from_storable(const Json& value) {
  if (!value.is_object() || !value.contains("bytes") || !value["bytes"].is_array()) return value;
  std::string text;
  for (const Json& byte : value["bytes"]) {
    if (!byte.is_number_unsigned() || byte > 255) return value;
    text += static_cast<char>(byte.get<int>());
  }
  return text;
}

}  // namespace

std::optional<HeadId> head_named(std::string_view name) {
  const std::string plain = name_for_label(name);
  const std::size_t dot = plain.find('.');
  const auto layer = parse_index(plain.substr(0, dot));
  const auto head = dot == plain.npos ? std::nullopt : parse_index(plain.substr(dot + 1));
  if (!layer || !head || std::max(*layer, *head) > INT32_MAX) return std::nullopt;
  return HeadId{*layer, *head};
}

void Parameter::set(const Json& value) const {
  if (is_optional && (value.is_null() || (type == Type::Head && value == Json(""))))
    return write({});
  if (!is_list) return write(checked(*this, from_storable(value)));
  Json list = Json::array();
  for (const Json& item : value.is_array() ? value : Json::array({value}))
    list.push_back(checked(*this, from_storable(item)));
  write(list);
}

std::vector<Json> Parameter::values() const {
  const Json value = get();
  if (is_list) return value.get<std::vector<Json>>();
  return std::vector<Json>(value.is_null() || (value == Json("") && !is_optional) ? 0 : 1, value);
}

Parameter& Parameter::shown_as(const char* name) {
  value_name = name;
  return *this;
}

Parameter& Parameter::range(long double low, long double high) {
  least = low;
  most = high;
  return *this;
}

Parameter& Parameter::required() {
  is_required = true;
  return *this;
}

Parameter& Parameter::argument(const char* name) {
  is_argument = true;
  return shown_as(name).required().several();
}

Parameter& Parameter::several() {
  takes_several = true;
  return *this;
}

Parameter& Parameter::input(InputKind kind) {
  input_kind = kind;
  return *this;
}

Parameter& Parameter::presentation() {
  is_presentation = true;
  return *this;
}

Parameter& Parameter::on_page(Json value) {
  page_default = std::move(value);
  return *this;
}

Parameter& Parameter::naming_parts() {
  names_parts = true;
  read = [as_given = read] {
    Json value = as_given();
    // A value that is not a list is its own only item.
    for (Json& item : value) item = with_names(item.get<std::string>());
    return value;
  };
  return *this;
}

Parameter& Parameter::alias(const char* flag, Json value, const char* text) {
  aliases.push_back({flag, std::move(value), text});
  return *this;
}

const Parameter* Parameters::find(std::string_view key) const {
  const auto found = std::ranges::find(*this, key, &Parameter::key);
  return found == end() ? nullptr : &*found;
}

Json Parameters::to_json() const {
  Json object = Json::object();
  for (const Parameter& each : *this) {
    if (!each.values().empty()) object[each.key] = storable(each.get());
  }
  return object;
}

void Parameters::set(const Json& object) const {
  for (const auto& item : object.items()) {
    const Parameter* own = find(item.key());
    if (own == nullptr) throw UsageError("there is no parameter '" + excerpt(item.key()) + "'");
    own->set(item.value());
  }
}

void Parameters::use_page_defaults() const {
  for (const Parameter& each : *this) {
    if (!each.page_default.is_null()) each.set(each.page_default);
  }
}

void Parameters::check_required(const std::string& owner) const {
  for (const Parameter& each : *this) {
    if (each.is_required && each.values().empty())
      throw UsageError(owner + " needs " + each.spelling());
  }
}

void Parameters::change_paths(const std::function<void(std::string&)>& change) const {
  for (const Parameter& each : *this) {
    std::vector<Json> paths = each.input_kind ? each.values() : std::vector<Json>();
    for (Json& path : paths) change(path.get_ref<std::string&>());
    if (!paths.empty()) each.set(each.is_list ? Json(paths) : paths[0]);
  }
}

}  // namespace residua
