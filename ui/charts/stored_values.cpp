#include "ui/charts/stored_values.h"

#include <QtEndian>

#include "engine/core/strings.h"

namespace residua::ui {
namespace {

constexpr int kLastCode = 254;  // The one after it stands for NaN.

}  // namespace

QString read_text(const JsonReader& data, const std::string& key) { return qt(data.text(key, "")); }

Wording read_wording(const JsonReader& data, const std::string& key) {
  if (!data.has(key) || !data.at(key).is_object()) return read_text(data, key);
  const JsonReader both = data.section_or_empty(key);
  return {read_text(both, "shown"), read_text(both, "csv")};
}

QStringList read_texts(const JsonReader& data, const std::string& key) {
  QStringList all;
  for (const std::string& each : data.texts(key)) all << qt(each);
  return all;
}

double read_number(const JsonReader& data, const std::string& key, double least, double most) {
  return data.optional_number(key, least, most).value_or(NAN);
}

ColorScale::Curve read_curve(const JsonReader& data) {
  return data.flag("square_root", false) ? ColorScale::Curve::SquareRoot
                                         : ColorScale::Curve::Linear;
}

std::vector<JsonReader> required_sections(const JsonReader& data, const std::string& key) {
  std::vector<JsonReader> all = data.sections(key);
  if (all.empty()) throw data.invalid(key, "a list of at least one");
  return all;
}

QString token_bytes(const std::string& text) {
  return QString::fromLatin1(text.data(), std::ssize(text));
}

std::string read_token(const JsonReader& data, const std::string& key) {
  return read_text(data, key).toLatin1().toStdString();
}

std::vector<float> read_values(const JsonReader& data, const std::string& key,
                               std::optional<Index> count) {
  const JsonReader own = data.section_or_empty(key);
  const bool exact = !own.has("roots");
  const QByteArray bytes =
      QByteArray::fromBase64(QByteArray::fromStdString(own.text(exact ? "float32" : "roots", "")));
  std::vector<float> all(bytes.size() / (exact ? 4 : 1));
  if (std::ssize(all) != count.value_or(std::ssize(all)))
    throw data.invalid(key, counted(*count, "value"));
  const double largest = read_number(own, "largest", 0, 1e30);
  const bool is_signed = own.flag("signed", false);
  for (Index i = 0; i < std::ssize(all); ++i) {
    if (exact) {
      all[i] = qFromLittleEndian<float>(bytes.constData() + 4 * i);
      if (std::abs(all[i]) > 1e30F) all[i] = NAN;
      continue;
    }
    const double share = static_cast<unsigned char>(bytes.at(i)) / double{kLastCode};
    const double root = is_signed ? 2 * share - 1 : share;
    all[i] = share > 1 ? NAN : static_cast<float>(largest * root * std::abs(root));
  }
  return all;
}

Json packed(std::span<const float> values) {
  const auto encoded = [](const QByteArray& data) { return data.toBase64().toStdString(); };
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
