#include "tests/support/recorded.h"

#include <QByteArray>
#include <QRegularExpression>
#include <QtEndian>
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "tests/support/fixtures.h"

namespace residua::test {
namespace {

constexpr const char* kAny = "<any>";
// Both are shares of the largest number of the same kind in a result, or of 1 if that is more.
constexpr double kTolerance = 1e-4;
constexpr double kTie = 1e-5;

bool fits(const std::string& recorded, const std::string& found) {
  if (recorded.find(kAny) == recorded.npos) return recorded == found;
  QStringList parts = QString::fromStdString(recorded).split(kAny);
  for (QString& part : parts) part = QRegularExpression::escape(part);
  return QRegularExpression(QRegularExpression::anchoredPattern(parts.join(".*")))
      .match(QString::fromStdString(found))
      .hasMatch();
}

// A number's kind is the keys that lead to it, such as "/heads/positivity".
class Comparison {
 public:
  explicit Comparison(const Json& recorded) { measure(recorded, ""); }

  std::string difference(const Json& recorded, const Json& found, const std::string& kind) const {
    if (recorded == kAny) return {};
    if (recorded.is_object() && found.is_object()) {
      for (const auto& [key, value] : recorded.items()) {
        if (!found.contains(key)) return "/" + key + " is missing";
        if (const auto why = difference(value, found[key], child(kind, key)); !why.empty())
          return child("", key) + why;
      }
      return {};
    }
    if (recorded.is_array() && found.is_array()) {
      if (recorded.size() != found.size())
        return fmt::format(" had {} entries, and has {}", recorded.size(), found.size());
      for (Index i = 0; i < std::ssize(found); ++i) {
        if (const auto why = entry_difference(recorded[i], found, i, kind); !why.empty())
          return fmt::format("/{}{}", i, why);
      }
      return {};
    }
    if (is_same(recorded, found, kind)) return {};
    return fmt::format(" was {:.300}, and is {:.300}", to_text(recorded), to_text(found));
  }

  /// Of the `i`-th entry of a list, which may be ranked.
  std::string entry_difference(const Json& recorded, const Json& list, Index i,
                               const std::string& kind) const {
    std::string why = difference(recorded, list[i], kind);
    if (why.empty() || !recorded.is_structured()) return why;
    for (Index j = std::max<Index>(i - 2, 0); j <= std::min(i + 2, std::ssize(list) - 1); ++j) {
      if (j != i && is_tie(list[i], list[j], kind) &&
          difference(with_rank_of(list[j], recorded), list[j], kind).empty())
        return {};
    }
    // The last may tie with one that was left off the list.
    const bool is_last = i > 1 && (i + 1 == std::ssize(list) ||
                                   (list[i + 1].contains("rank") && list[i + 1]["rank"] == 1));
    return is_last && is_tie(recorded, list[i], kind) && takes_the_place(recorded, list[i], kind)
               ? ""
               : why;
  }

 private:
  static std::string child(const std::string& kind, const std::string& key) {
    return kind + "/" + key;
  }

  static Json with_rank_of(const Json& other, Json entry) {
    if (entry.contains("rank") && other.contains("rank")) entry["rank"] = other["rank"];
    return entry;
  }

  void measure(const Json& value, const std::string& kind) {
    if (value.is_number_float())
      scales_[kind] = std::max({scales_[kind], std::abs(value.get<double>()), 1.0});
    if (!value.is_structured()) return;
    for (const auto& [key, each] : value.items())
      measure(each, value.is_object() ? child(kind, key) : kind);
  }

  bool is_near(double a, double b, const std::string& kind, double share) const {
    return std::abs(a - b) <= share * (scales_.contains(kind) ? scales_.at(kind) : 1);
  }

  bool is_same(const Json& recorded, const Json& found, const std::string& kind) const {
    if (recorded.is_string() && found.is_string()) return fits(recorded, found);
    const bool is_real = recorded.is_number() && found.is_number() &&
                         (recorded.is_number_float() || found.is_number_float());
    return is_real ? is_near(recorded, found, kind, kTolerance) : recorded == found;
  }

  // Lists are ranked by one of an entry's numbers, or by the magnitude of a complex number.
  bool is_tie(const Json& a, const Json& b, const std::string& kind) const {
    const auto is_complex = [](const Json& z) {
      return z.is_array() && z.size() == 2 && z[0].is_number_float() && z[1].is_number_float();
    };
    const auto magnitude = [](const Json& z) {
      return std::hypot(z[0].get<double>(), z[1].get<double>());
    };
    if (is_complex(a) && is_complex(b)) return is_near(magnitude(a), magnitude(b), kind, kTie);
    if (!a.is_object()) return false;
    for (const auto& [key, value] : a.items()) {
      if (value.is_number_float() && b.contains(key) && b[key].is_number() &&
          is_near(std::abs(value.get<double>()), std::abs(b[key].get<double>()), child(kind, key),
                  kTie))
        return true;
    }
    return false;
  }

  // Whether `found` has the same keys and real numbers, whatever it names.
  bool takes_the_place(const Json& recorded, const Json& found, const std::string& kind) const {
    if (!recorded.is_object()) return false;
    for (const auto& [key, value] : recorded.items()) {
      if (!found.contains(key) || value.is_array() ||
          (value.is_number_float() && !is_same(value, found[key], child(kind, key))))
        return false;
    }
    return true;
  }

  std::map<std::string, double> scales_;
};

Json cell_value(const std::string& text) {
  static const QRegularExpression kNumber(R"(\A-?(0|[1-9]\d*)(\.\d+)?(e[-+]\d+)?\z)");
  return kNumber.match(QString::fromStdString(text)).hasMatch() ? Json::parse(text) : Json(text);
}

// A list of rows, each a list of cells.
Json parse_csv(const std::string& csv) {
  Json rows = Json::array();
  Json row = Json::array();
  std::string cell;
  bool is_quoted = false;
  for (std::size_t i = 0; i < csv.size(); ++i) {
    if (csv[i] == '"') {
      is_quoted = !is_quoted;
      if (is_quoted && i > 0 && csv[i - 1] == '"') cell += '"';
    } else if (is_quoted || (csv[i] != ',' && csv[i] != '\r' && csv[i] != '\n')) {
      cell += csv[i];
    } else if (csv[i] == '\n') {
      rows.push_back(std::exchange(row, Json::array()));
    } else {
      row.push_back(cell_value(std::exchange(cell, {})));
    }
  }
  return rows;
}

Json by_column_name(const Json& header, const Json& rows) {
  Json named = Json::array();
  for (const Json& row : rows) {
    Json& entry = named.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string name = header.at(i).is_string() ? header[i].get<std::string>() : "";
      entry[entry.contains(name) ? fmt::format("{} ({})", name, i) : name] = row[i];
    }
  }
  return named;
}

Json describe_svg(const fs::path& path) {
  const auto found = QRegularExpression(R"(<metadata id="residua"[^>]*>([^<]*)<)")
                         .match(QString::fromStdString(bytes_of(path)));
  if (!found.hasMatch()) return {{"kind", nullptr}};
  const Json record =
      Json::parse(qUncompress(QByteArray::fromBase64(found.captured(1).toLatin1())).toStdString());
  Json figure;
  figure["title"] = record.at("title");
  figure["kind"] = record.at("data").at("kind");
  figure["style"] = record.at("style");
  return figure;
}

Json describe_tensors(const fs::path& path) {
  Json tensors;
  for (const auto& [name, tensor] : read_arrays(path)) {
    double sum = 0;
    for (const float value : tensor.values) sum += std::isfinite(value) ? std::abs(value) : 0;
    tensors[name] = {{"shape", tensor.shape}, {"sum", sum}};
  }
  return tensors;
}

std::string as_released(const std::string& title) {
  // Each pattern is a wording that has replaced the released one beside it.
  static const std::vector<std::pair<QRegularExpression, QString>> kRewordings = [] {
    std::vector<std::pair<QRegularExpression, QString>> all;
    for (
        const auto& [now, released] : std::initializer_list<std::pair<const char*, const char*>>{
            {R"((?<=weights from | to )L(\d+)N(\d+))", R"(mlp\1.\2)"},
            {R"(\bL(\d+)[HN](\d+))", R"(\1.\2)"},
            {"−(?=\\d)", "-"},
            {"^Singular vectors", "Singular directions"},
            {"raw embedding", "raw vectors"},
            {"normalised embedding", "normed vectors"},
            {"embedding plus MLP 0( after layer 0)?", "mlp0 vectors"},
            {R"(^(Skip-trigram.*|Largest entries|Full .. circuit|Singular directions of ..): (?=\d))",
             R"(\1: head )"},
            {"^Skip-trigram bugs of source (.*): head", R"(Every pair that \1 raises: head)"},
            {"^Skip-trigrams of output token", "Skip-trigrams of out"},
            {"^Direct path against corpus bigrams, r =", "Against the corpus: correlation"},
            {"^Positional QK circuit of", "Positions through QK: head"},
            {"^Attention scores on random tokens:", "Scores on random tokens: head"},
            {"^Mean attention score by offset:", "Mean score by offset: head"},
            {"^(.)-composition with", R"(\1 partners of)"},
            {"^Strongest composition into", "Strongest inputs of head"},
            {"^Eigenvalues of each head's", "Eigenvalues of every head's"},
            {R"(^Eigenvalues of (?=\d))", "Eigenvalues of head "},
            {"^Eigenvalues of (.*)'s OV matrix", R"(OV eigenvalues of \1)"},
            {"^Eigenvalues of (.*)'s full (..) circuit", R"(Full \2 eigenvalues of \1)"},
            {"^Positivity of the OV matrix", "OV positivity"},
            {"^Positivity of the full (..) circuit", R"(Full \1 positivity)"},
            {R"(^(Copying by [\d.]+).*?( \(raw weights\))?$)", R"(\1\2)"},
            {"^Direct logit attribution: ", "Logit of "},
            {"^Direct logit attribution by head and MLP", "By head and MLP"},
            {R"(^([\d.]+ adds \S+) to the logit)", R"(Head \1)"},
            {R"(^What ([\d.]+) adds to each next)", R"(What head \1 adds to each)"},
            {"^Neuron (.*): what it reads and writes", R"(What neuron \1 reads and writes)"},
            {": its direct effect on the logits", " through the unembedding"},
            {"^Path patching to", "Paths to"},
            {"^Activation patching of the residual stream", "Residual stream"},
            {"^Activation patching of attention outputs", "Attention output"},
            {"^Activation patching of MLP outputs", "MLP output"},
            {"^Activation patching of heads", "Heads"},
            {"^Activation patching of (?:attention )?(\\w+)", R"(Heads' \1)"},
            {R"(^QK attribution of ([\d.]+):)", R"(\1's score,)"},
            {", minus ", ", less "},
            {"^The score by source token of the", "Added to the"},
            {"^(.)-composition (.*): its part of each next token's logit,",
             R"(\2 \1 adds to each token's logit:)"},
            {"^(.)-composition (.*): its part of each query's attention-weighted score,",
             R"(\2 \1 adds to the scores that each token favours:)"},
            {R"(^Virtual weights from (\S+) to )", R"(\1 into )"},
            {"^Components that may erase from the residual stream",
             "Candidates for cleaning up the stream"},
            {" of the embedding and the unembedding", ""},
            {"^Loss reduction from Q", "The worth of Q"},
            {"^Loss reduction from first-order terms, by layer", "Order 1 by layer"}})
      all.emplace_back(QRegularExpression(now), released);
    return all;
  }();
  QString text = QString::fromStdString(title);
  for (const auto& [now, released] : kRewordings) text.replace(now, released);
  return text.toStdString();
}

}  // namespace

bool is_released_title(const std::string& released, const std::string& title) {
  // The release did not say which embedding its automatic choice had come to.
  return fits(replace_all(released, "default vectors", std::string(kAny) + " vectors"),
              as_released(title));
}

std::string json_difference(const Json& recorded, const Json& found) {
  return Comparison(recorded).difference(recorded, found, "");
}

std::string csv_difference(const Json& recorded, const std::string& csv) {
  Json rows = parse_csv(csv);
  if (rows.empty()) return " is empty";
  const Json header = rows[0];
  rows.erase(0);
  // Columns may have been added after those that were recorded.
  const Json known(header.begin(),
                   header.begin() + std::min(std::ssize(header), std::ssize(recorded["header"])));
  Json outline{{"header", known}, {"count", rows.size()}};
  Json wanted{{"header", recorded["header"]}, {"count", recorded["count"]}};
  if (auto why = json_difference(wanted, outline); !why.empty()) return why;

  const Json sample = by_column_name(header, recorded["rows"]);
  const Json all = by_column_name(header, rows);
  const Comparison comparison(sample);
  for (Index i = 0; i < std::ssize(sample); ++i) {
    const Index row = i * recorded["step"].get<Index>();
    if (const auto why = comparison.entry_difference(sample[i], all, row, ""); !why.empty())
      return fmt::format("/{}{}", row, why);
  }
  if (!recorded.contains("sums")) return {};
  for (std::size_t column = 0; column < known.size(); ++column) {
    double sum = 0;
    for (const Json& row : rows)
      sum += row.at(column).is_number() ? std::abs(row[column].get<double>()) : 0;
    if (const auto why = json_difference(recorded["sums"][column], sum); !why.empty())
      return fmt::format(": the sum of {}{}", to_text(header[column]), why);
  }
  return {};
}

void forget_biased_precision(Json& recorded) {
  if (!recorded.is_structured()) return;
  if (recorded.contains("fitting")) {
    for (const char* key : {"firings", "fitting", "precision"}) recorded[key] = kAny;
  } else if (recorded.is_array() && recorded.size() == 4 && recorded[1].is_string() &&
             recorded[1].get<std::string>().find(" firings from ") != std::string::npos) {
    recorded[1] = recorded[3] = kAny;
  } else if (recorded.contains("sums") && recorded["header"].size() == 4 &&
             recorded["header"][2] == "Activation, as a share of the maximum") {
    recorded["sums"][3] = kAny;
  }
  for (Json& part : recorded) forget_biased_precision(part);
}

std::string file_difference(const Json& recorded, const fs::path& path) {
  if (!fs::exists(path)) return " is missing";
  if (path.extension() == ".csv") return csv_difference(recorded, bytes_of(path));
  if (path.extension() == ".svg") {
    Json figure = describe_svg(path);
    if (recorded.contains("title") && figure.contains("title") &&
        is_released_title(recorded["title"], figure["title"]))
      figure["title"] = recorded["title"];
    return json_difference(recorded, figure);
  }
  if (path.extension() == ".safetensors") return json_difference(recorded, describe_tensors(path));
  if (path.extension() == ".png") {
    const std::string size = bytes_of(path).substr(16, 8);
    return json_difference(recorded["pixels"], {qFromBigEndian<quint32>(&size.at(0)),
                                                qFromBigEndian<quint32>(&size.at(4))});
  }
  return json_difference(recorded["begins"], bytes_of(path).substr(0, 4));
}

}  // namespace residua::test
