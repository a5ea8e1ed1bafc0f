#include "ui/figures/command_line.h"

#include "engine/core/strings.h"

namespace residua::ui {
namespace {

std::string quoted(const std::string& word) {
  constexpr const char* kPlain =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_./@,:";
  if (!word.empty() && word.find_first_not_of(kPlain) == word.npos) return word;
  if (printable(word) == word) return "'" + replace_all(word, "'", R"('\'')") + "'";
  // $'...' keeps line breaks and odd bytes on one line that survives the clipboard.
  const std::string escaped = replace_all(replace_all(word, "\\", R"(\\)"), "'", R"(\')");
  return "$'" + printable(escaped) + "'";
}

}  // namespace

CommandLine::CommandLine(const char* command, const OpenRequest& source,
                         const Provenance& provenance)
    : text_(std::string("residua ") + command + " " + quoted(source.model)) {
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
  text_.append(" ").append(quoted(value));
  return *this;
}

CommandLine& CommandLine::patterns(const PatternOptions& options, ColorScale::Curve curve) {
  flag("--value-weighted", options.weighting == Weighting::Value);
  flag("--output-weighted", options.weighting == Weighting::Output);
  flag("--raw-weights", !options.folded);
  return flag("--sqrt-scale", curve == ColorScale::Curve::SquareRoot);
}

}  // namespace residua::ui
