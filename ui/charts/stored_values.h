#pragma once

#include <QStringList>
#include <span>

#include <nlohmann/json.hpp>

#include "engine/core/json_reader.h"
#include "ui/charts/color_scale.h"
#include "ui/charts/wording.h"

template <>
struct nlohmann::adl_serializer<QString> {
  static void to_json(residua::Json& json, const QString& text) { json = text.toStdString(); }
};

template <>
struct nlohmann::adl_serializer<residua::ui::Wording> {
  static void to_json(residua::Json& json, const residua::ui::Wording& text) {
    json = text.toStdString();
    if (text.in_csv() != text) json = {{"shown", text.toStdString()}, {"csv", text.csv()}};
  }
};

/// How exports and workspaces store Qt's types and large arrays. What is absent reads as empty.
namespace residua::ui {

QString read_text(const JsonReader& data, const std::string& key);
Wording read_wording(const JsonReader& data, const std::string& key);
QStringList read_texts(const JsonReader& data, const std::string& key);
/// NaN if absent, which is how NaN is written.
double read_number(const JsonReader& data, const std::string& key, double least = -1e30,
                   double most = 1e30);
/// From the flag `square_root`.
ColorScale::Curve read_curve(const JsonReader& data);
/// Like `JsonReader::sections`, but there must be at least one.
std::vector<JsonReader> required_sections(const JsonReader& data, const std::string& key);

/// A character for each byte, since a token may be part of a character.
QString token_bytes(const std::string& text);
std::string read_token(const JsonReader& data, const std::string& key);

/// Up to this many values are stored exactly. More take a byte each, on a square-root scale, which
/// is within 2% of the largest and keeps a long prompt's heatmap small.
constexpr Index kExactValues = 1 << 16;
Json packed(std::span<const float> values);
/// As written by `packed`. There must be `count`, if it is given.
std::vector<float> read_values(const JsonReader& data, const std::string& key,
                               std::optional<Index> count = {});

template <class Number>
Json or_null(const std::optional<Number>& number) {
  return number ? Json(*number) : Json();
}

template <class Range, class Convert>
Json array_of(const Range& range, Convert convert) {
  Json array = Json::array();
  for (const auto& each : range) array.push_back(convert(each));
  return array;
}

}  // namespace residua::ui
