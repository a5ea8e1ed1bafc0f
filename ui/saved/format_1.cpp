#include "ui/saved/format_1.h"

#include "engine/analyses/request/command_line.h"

namespace residua::ui {
namespace {

struct Control {
  const char* page;
  const char* name;
  const char* section;
  const char* key;
  /// In the order of that version's list: each choice's key, and its label if labels were stored.
  std::vector<std::pair<const char*, const char*>> choices;
  bool inverted = false;
};

const std::vector<Control>& released_controls() {
  static const std::vector<std::pair<const char*, const char*>> kVectors{
      {"auto", ""}, {"raw", ""}, {"normed", ""}, {"mlp0", ""}};
  // clang-format off
  static const std::vector<Control> kControls{
      {"heads", "Score", "heads", "score", {{"induction", "Induction"}, {"previous_token", "Previous token"},
          {"duplicate_token", "Duplicate token"}, {"first_token", "First token"}, {"entropy", "Entropy"}}},
      {"heads", "Zoom of Head scores", "zooms", "map"},
      {"attention", "View", "options", "tab", {{"all-heads", "All heads"}, {"one-head", "One head"}, {"predictions", "Predictions"}}},
      {"attention", "Weighting", "attention", "weighting", {{"raw", "Raw"}, {"value", "Value-weighted"}, {"output", "Output-weighted"}}},
      {"attention", "Direction", "options", "direction", {{"from", "From"}, {"to", "To"}}},
      {"attention", "Boost faint", "attention", "sqrt-scale"},
      {"attention", "Compare with before", "options", "compare"},
      {"attention", "Zoom of All heads", "zooms", "grid"},
      {"attention", "Zoom of One head", "zooms", "pattern"},
      {"attention", "Zoom of Before", "zooms", "before"},
      {"circuits", "View", "options", "tab", {{"skip-trigrams", "Skip-trigrams"}, {"bugs", "Bug grid"}, {"largest", "Largest"},
          {"token-table", "Token table"}, {"bigrams", "Bigrams"}, {"positions", "Positions"}, {"singular", "Singular"}}},
      {"circuits", "Side", "options", "side", {{"source", ""}, {"destination", ""}, {"out", ""}}},
      {"circuits", "Tokens", "options", "tokens"},
      {"circuits", "Matrix", "token-table", "circuit", {{"qk", "QK"}, {"ov", "OV"}}},
      {"circuits", "Token vectors", "token-table", "embedding", kVectors},
      {"circuits", "QK baseline", "token-table", "baseline", {{"start", ""}, {"mean", ""}, {"none", ""}}},
      {"circuits", "Route", "options", "route", {{"auto", ""}, {"direct", ""}, {"keys", ""}, {"values", ""}}},
      {"circuits", "Distance", "token-table", "distance"},
      {"circuits", "Sum OV", "options", "sum"},
      {"circuits", "Zoom of Bug grid", "zooms", "bugs"},
      {"circuits", "Zoom of Token table", "zooms", "token-table"},
      {"circuits", "Zoom of Scores by position", "zooms", "positions"},
      {"eigenvalues", "View", "options", "tab", {{"one-head", "One head"}, {"all-heads", "All heads"}, {"induction", "Induction"}}},
      {"eigenvalues", "Circuit", "eigen", "circuit", {{"ov", "OV"}, {"full-ov", "Full OV"}, {"qk", "Full QK"}}},
      {"eigenvalues", "Token vectors", "eigen", "embedding", kVectors},
      {"eigenvalues", "Via", "options", "via"},
      {"eigenvalues", "Distance", "eigen", "distance"},
      {"eigenvalues", "Zoom of Eigenvalues of all heads", "zooms", "grid"},
      {"composition", "View", "options", "tab", {{"wiring", "Wiring"}, {"all-pairs", "All pairs"}}},
      {"composition", "Kind", "composition", "kind", {{"q", "Q"}, {"k", "K"}, {"v", "V"}}},
      {"composition", "Less the random baseline", "composition", "no-baseline", {}, true},
      {"composition", "Whole model", "options", "whole-model"},
      {"composition", "Wires", "composition", "top"},
      {"composition", "Zoom of Composition", "zooms", "map"},
      {"composition", "Zoom of Wiring", "zooms", "wiring"},
      {"stream", "View", "options", "tab", {{"virtual-weights", "Virtual weights"}, {"spectra", "Spectra"}, {"clean-up", "Clean-up"}}},
      {"stream", "Writer", "virtual-weights", "from"},
      {"stream", "Reader", "virtual-weights", "to"},
      {"stream", "Zoom of The matrix", "zooms", "matrix"},
      {"paths", "View", "options", "tab", {{"logit", "Logit"}, {"lens", "Lens"}, {"score", "Score"}, {"terms", "Terms"},
          {"virtual-heads", "Virtual heads"}}},
      {"paths", "Answer", "attribute", "answer"},
      {"paths", "Versus", "attribute", "versus"},
      {"paths", "Shading", "attribute", "figure", {{"sources", "Sources"}, {"effect", "Logit effect"}}},
      {"paths", "Colour", "logit-lens", "figure", {{"top", "Likeliest"}, {"answer", "The answer"}}},
      {"paths", "Score baseline", "score-paths", "baseline", {{"mean", ""}, {"none", ""}, {"key", ""}}},
      {"paths", "Key", "score-paths", "against"},
      {"paths", "Split", "terms", "split", {{"order", "Order"}, {"layer", "Layer"}, {"qk", "Q and K"}}},
      {"paths", "On the corpus", "options", "on-corpus"},
      {"paths", "Tokens", "terms", "corpus-tokens"},
      {"paths", "Zoom of By head and MLP", "zooms", "map"},
      {"paths", "Zoom of Logit lens", "zooms", "lens"},
      {"paths", "Zoom of Virtual pattern", "zooms", "virtual-pattern"},
      {"patching", "View", "patch", "site", {{"resid", "Stream"}, {"attn", "Attention"}, {"mlp", "MLP"}, {"head", "Heads"},
          {"head-position", "Heads by position"}, {"q", "Q"}, {"k", "K"}, {"v", "V"}, {"pattern", "Pattern"}, {"path", "Path"}}},
      {"patching", "Metric", "patch", "metric", {{"logit-diff", ""}, {"log-prob", ""}, {"loss", ""}}},
      {"patching", "Clean prompt", "patch", "clean"},
      {"patching", "Corrupt prompt", "patch", "corrupt"},
      {"patching", "Answer", "patch", "answer"},
      {"patching", "Versus", "patch", "versus"},
      {"patching", "Receivers", "patch", "receiver"},
      {"patching", "File of pairs", "patch", "pairs"},
      {"patching", "Zoom of Patching", "zooms", "sweep"},
      {"neurons", "View", "options", "tab", {{"strongest", "Strongest"}, {"intervals", "Intervals"}, {"editor", "Editor"},
          {"test", "Test"}, {"logits", "Logits"}, {"links", "Links"}, {"similar", "Similar"}}},
      {"neurons", "Regular expression", "test-neuron", "regex"},
      {"neurons", "Matches", "test-neuron", "matches"},
      {"neurons", "Text to edit", "options", "text"}};
  // clang-format on
  return kControls;
}

// Null if it is none of the control's choices.
Json upgraded(const Control& control, const Json& value) {
  if (control.choices.empty()) return control.inverted ? Json(value == false) : value;
  for (std::size_t i = 0; i < control.choices.size(); ++i) {
    if (value == i || value == control.choices[i].second) return control.choices[i].first;
  }
  return {};
}

}  // namespace

void upgrade_view(Json& view) {
  if (!view.contains("controls")) return;
  const Json controls = view["controls"];
  view.erase("controls");
  Json& pages = view["pages"] = controls.is_object() ? Json::object() : controls;
  for (const Control& control : released_controls()) {
    if (!controls.contains(control.page)) continue;
    // A page that is named, even with no controls, goes back to its defaults.
    Json& page = pages.emplace(control.page, Json::object()).first.value();
    const Json& old = controls[control.page];
    const Json value = old.contains(control.name) ? upgraded(control, old[control.name]) : Json();
    if (!value.is_null()) page[control.section][control.key] = value;
  }
}

std::optional<Request> request_of_command(const std::string& command, FigureOptions& style) {
  const std::vector<std::string> words = words_of(command);
  try {
    return Request::from_words(words, Parameters(style));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace residua::ui
