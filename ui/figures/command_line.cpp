#include "ui/figures/command_line.h"

#include "engine/core/strings.h"

namespace residua::ui {
namespace {

// After a backslash in $'...'. Moves `at` to the escape's last character.
char unescaped(std::string_view text, std::size_t& at) {
  if (text[at] == 'x' && at + 2 < text.size()) {
    at += 2;
    return static_cast<char>(QByteArray(&text[at - 1], 2).toInt(nullptr, 16));
  }
  return text[at] == 'n' ? '\n' : text[at] == 't' ? '\t' : text[at] == 'r' ? '\r' : text[at];
}

}  // namespace

std::string quoted_word(const std::string& word) {
  constexpr const char* kPlain =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_./@,:";
  if (!word.empty() && word.find_first_not_of(kPlain) == word.npos) return word;
  if (printable(word) == word) return "'" + replace_all(word, "'", R"('\'')") + "'";
  // $'...' keeps line breaks and odd bytes on one line that survives the clipboard.
  const std::string escaped = replace_all(replace_all(word, "\\", R"(\\)"), "'", R"(\')");
  return "$'" + printable(escaped) + "'";
}

std::vector<std::string> words_of(const QString& command) {
  enum class Quotes { None, Plain, Escaping };
  const std::string text = command.toStdString();
  std::vector<std::string> words(1);
  Quotes quotes = Quotes::None;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool more = at + 1 < text.size();
    if (text[at] == '\'') {
      quotes = quotes == Quotes::None ? Quotes::Plain : Quotes::None;
    } else if (text[at] == '\\' && more && quotes != Quotes::Plain) {
      words.back() += quotes == Quotes::None ? text[++at] : unescaped(text, ++at);
    } else if (quotes == Quotes::None && text.substr(at, 2) == "$'") {
      quotes = Quotes::Escaping;
      ++at;
    } else if (quotes == Quotes::None && text[at] == ' ') {
      words.emplace_back();
    } else {
      words.back() += text[at];
    }
  }
  if (quotes != Quotes::None || words[0] != "residua")
    throw Error("'" + excerpt(text) + "' is not a whole command",
                "Begin it with residua, and close every quote");
  words.erase(words.begin());
  return words;
}

CommandLine::CommandLine(const char* command, const OpenRequest& source,
                         const Provenance& provenance)
    : text_(std::string("residua ") + command + " " + quoted_word(source.model)) {
  if (!source.config.empty()) option("--config", source.config);
  if (!source.tokenizer.empty()) option("--tokenizer", source.tokenizer);
  // Devices agree in float32, so only a lower precision ties the figure to one.
  if (provenance.precision != Provenance{}.precision)
    option("--device", provenance.device).option("--precision", provenance.precision);
}

CommandLine::CommandLine(const char* command, const LabelledRun& run)
    : CommandLine(command, run.source, run.provenance) {
  option(run.request.as_ids ? "--ids" : "--text", run.request.text);
  flag("--no-bos", !run.request.start_token);
  if (run.prompt.cut > 0) option("--max-tokens", std::to_string(run.length()));
  interventions(run);
}

CommandLine& CommandLine::interventions(const LabelledRun& run) {
  for (const std::string& each : run.provenance.interventions) option("--intervene", each);
  if (!run.reference.empty()) option("--reference", run.reference);
  if (run.provenance.seed.value_or(0) != 0) option("--seed", std::to_string(*run.provenance.seed));
  return flag("--raw-weights", !run.interventions.folded);
}

CommandLine& CommandLine::flag(const char* name, bool on) {
  if (on) text_.append(" ").append(name);
  return *this;
}

CommandLine& CommandLine::option(const char* name, const std::string& value) {
  return flag(name).argument(value);
}

CommandLine& CommandLine::argument(const std::string& value) {
  text_.append(" ").append(quoted_word(value));
  return *this;
}

CommandLine& CommandLine::patterns(const PatternOptions& options, ColorScale::Curve curve) {
  flag("--value-weighted", options.weighting == Weighting::Value);
  flag("--output-weighted", options.weighting == Weighting::Output);
  flag("--raw-weights", !options.folded);
  return flag("--sqrt-scale", curve == ColorScale::Curve::SquareRoot);
}

}  // namespace residua::ui
