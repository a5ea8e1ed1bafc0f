#include "ui/charts/fields.h"

#include <QJsonDocument>
#include <QtEndian>
#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/core/strings.h"

namespace residua::ui {
namespace {

constexpr int kLastCode = 254;  // The one after it stands for NaN.

}  // namespace

Fields Fields::parse(const QByteArray& text, const std::string& source, const char* format,
                     int version) {
  QJsonParseError failure{};
  const QJsonDocument document = QJsonDocument::fromJson(text, &failure);
  if (document.isNull()) {
    throw Error(source,
                fmt::format("line {} is not JSON ({})", text.left(failure.offset).count('\n') + 1,
                            failure.errorString().toStdString()),
                "Mend it there, or use an earlier copy");
  }
  Fields fields(document.object(), source);
  if (fields.json()["format"] != format)
    throw Error(source, fmt::format("it is not a {} file", format), "Choose another file");
  if (const Index own = fields.count("format_version", 1, 1'000'000); own > version) {
    throw Error(
        source,
        fmt::format("its format is version {}, and this Residua reads up to {}", own, version),
        "Use a newer Residua");
  }
  return fields;
}

bool Fields::has(const QString& key) const {
  return !object_[key].isUndefined() && !object_[key].isNull();
}

Error Fields::invalid(const QString& key, const std::string& expected) const {
  return {source_, fmt::format("'{}' should be {}", excerpt(key.toStdString()), expected),
          "Mend it, or use an earlier copy"};
}

QJsonValue Fields::of_type(const QString& key, QJsonValue::Type type, const char* expected) const {
  if (has(key) && object_[key].type() != type) throw invalid(key, expected);
  return object_[key];
}

QString Fields::text(const QString& key) const {
  return of_type(key, QJsonValue::String, "text").toString();
}

QStringList Fields::texts(const QString& key) const {
  QStringList all;
  for (const QJsonValue each : of_type(key, QJsonValue::Array, "a list").toArray()) {
    if (!each.isString()) throw invalid(key, "a list of texts");
    all << each.toString();
  }
  return all;
}

bool Fields::flag(const QString& key, bool fallback) const {
  return of_type(key, QJsonValue::Bool, "true or false").toBool(fallback);
}

double Fields::number(const QString& key, double least, double most) const {
  const double value = of_type(key, QJsonValue::Double, "a number").toDouble(NAN);
  if (value < least || value > most) throw invalid(key, fmt::format("from {} to {}", least, most));
  return value;
}

std::optional<double> Fields::optional(const QString& key, double least, double most) const {
  return has(key) ? std::optional(number(key, least, most)) : std::nullopt;
}

std::optional<Index> Fields::whole(const QString& key, Index least, Index most) const {
  return has(key) ? std::optional(count(key, least, most)) : std::nullopt;
}

Index Fields::count(const QString& key, Index least, Index most) const {
  const double value = number(key, static_cast<double>(least), static_cast<double>(most));
  if (value != std::floor(value)) throw invalid(key, "a whole number");
  return static_cast<Index>(value);
}

int Fields::choice(const QString& key, std::span<const char* const> names) const {
  if (!has(key)) return 0;
  const auto found = std::ranges::find(names, bytes(key));
  if (found == names.end())
    throw invalid(key, "one of " + join({names.begin(), names.end()}, ", "));
  return static_cast<int>(found - names.begin());
}

Fields Fields::section(const QString& key) const {
  return {of_type(key, QJsonValue::Object, "an object").toObject(), source_};
}

std::vector<Fields> Fields::sections(const QString& key) const {
  std::vector<Fields> all;
  for (const QJsonValue each : of_type(key, QJsonValue::Array, "a list").toArray()) {
    if (!each.isObject()) throw invalid(key, "a list of objects");
    all.emplace_back(each.toObject(), source_);
  }
  return all;
}

std::vector<float> Fields::values(const QString& key, std::optional<Index> count) const {
  const Fields own = section(key);
  const bool exact = !own.has("roots");
  const QByteArray data = QByteArray::fromBase64(own.text(exact ? "float32" : "roots").toLatin1());
  std::vector<float> all(data.size() / (exact ? 4 : 1));
  if (std::ssize(all) != count.value_or(std::ssize(all)))
    throw invalid(key, counted(*count, "value"));
  const double largest = own.number("largest", 0, 1e30);
  const bool is_signed = own.flag("signed");
  for (Index i = 0; i < std::ssize(all); ++i) {
    if (exact) {
      all[i] = qFromLittleEndian<float>(data.constData() + 4 * i);
      if (std::abs(all[i]) > 1e30F) all[i] = NAN;
      continue;
    }
    const double share = static_cast<unsigned char>(data.at(i)) / double{kLastCode};
    const double root = is_signed ? 2 * share - 1 : share;
    all[i] = share > 1 ? NAN : static_cast<float>(largest * root * std::abs(root));
  }
  return all;
}

QJsonObject packed(std::span<const float> values) {
  const auto encoded = [](const QByteArray& data) { return QString::fromLatin1(data.toBase64()); };
  if (std::ssize(values) <= kExactValues) {
    QByteArray data(std::ssize(values) * 4, 0);
    for (Index i = 0; i < std::ssize(values); ++i) qToLittleEndian(values[i], data.data() + 4 * i);
    return {{"float32", encoded(data)}};
  }
  float largest = std::numeric_limits<float>::min();
  bool is_signed = false;
  for (const float value : values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
    is_signed = is_signed || value < 0;
  }
  QByteArray codes(std::ssize(values), 0);
  std::ranges::transform(values, codes.begin(), [&](float value) {
    const float root = std::copysign(std::sqrt(std::abs(value) / largest), value);
    return static_cast<char>(std::isfinite(value)
                                 ? std::lround((is_signed ? (root + 1) / 2 : root) * kLastCode)
                                 : kLastCode + 1);
  });
  return {{"roots", encoded(codes)}, {"largest", largest}, {"signed", is_signed}};
}

}  // namespace residua::ui
