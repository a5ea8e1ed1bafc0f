#pragma once

#include <QJsonArray>
#include <QJsonObject>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/error.h"
#include "engine/core/types.h"

namespace residua::ui {

/// Checked reads from a JSON object that a workspace or an export holds. What is absent or null
/// reads as empty; anything of the wrong kind is an `Error` that names the file and the key.
class Fields {
 public:
  Fields(QJsonObject object, std::string source)
      : object_(std::move(object)), source_(std::move(source)) {}
  /// Refuses another format, and a later version of this one.
  static Fields parse(const QByteArray& text, const std::string& source, const char* format,
                      int version);

  const QJsonObject& json() const { return object_; }
  const std::string& source() const { return source_; }
  bool has(const QString& key) const;

  QString text(const QString& key) const;
  std::string bytes(const QString& key) const { return text(key).toStdString(); }
  QStringList texts(const QString& key) const;
  /// As written by `token_bytes`.
  std::string token(const QString& key) const { return text(key).toLatin1().toStdString(); }
  bool flag(const QString& key, bool fallback = false) const;
  /// NaN if absent.
  double number(const QString& key, double least = -1e30, double most = 1e30) const;
  std::optional<double> optional(const QString& key, double least = -1e30,
                                 double most = 1e30) const;
  std::optional<Index> whole(const QString& key, Index least, Index most) const;
  /// The same, but it must be there.
  Index count(const QString& key, Index least, Index most) const;
  /// The place of the key's text among `names`; the first if absent.
  int choice(const QString& key, std::span<const char* const> names) const;
  Fields section(const QString& key) const;
  std::vector<Fields> sections(const QString& key) const;
  /// As written by `packed`. There must be `count`, if it is given.
  std::vector<float> values(const QString& key, std::optional<Index> count = {}) const;

  Error invalid(const QString& key, const std::string& expected) const;

 private:
  QJsonValue of_type(const QString& key, QJsonValue::Type type, const char* expected) const;

  QJsonObject object_;
  std::string source_;
};

/// Up to this many values are stored exactly. More take a byte each, on a square-root scale, which
/// is within 2% of the largest and keeps a long prompt's heatmap small.
constexpr Index kExactValues = 1 << 16;
QJsonObject packed(std::span<const float> values);

/// A character for each byte, since a token may be part of a character.
inline QString token_bytes(const std::string& text) {
  return QString::fromLatin1(text.data(), std::ssize(text));
}

template <class Number>
QJsonValue or_null(const std::optional<Number>& number) {
  return number ? QJsonValue(static_cast<double>(*number)) : QJsonValue();
}

template <class Range, class Convert>
QJsonArray array_of(const Range& range, Convert convert) {
  QJsonArray array;
  for (const auto& each : range) array.append(convert(each));
  return array;
}

inline QJsonArray array_of(std::span<const QString> texts) {
  return array_of(texts, std::identity());
}

}  // namespace residua::ui
