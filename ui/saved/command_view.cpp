#include "ui/saved/command_view.h"

#include <algorithm>

#include "engine/core/strings.h"
#include "ui/charts/stored_values.h"
#include "ui/figures/command_line.h"

namespace residua::ui {
namespace {

struct Route {
  const char* command;
  const char* with;  // a word that it must also have
  Page page;
  const char* view;
};

// The first that fits.
constexpr auto kRoutes = std::to_array<Route>({
    {"heads", "", Page::Heads, ""},
    {"attention", "--head", Page::Attention, "One head"},
    {"attention", "", Page::Attention, "All heads"},
    {"run", "", Page::Attention, "Predictions"},
    {"skip-trigrams", "bugs", Page::Circuits, "Bug grid"},
    {"skip-trigrams", "", Page::Circuits, "Skip-trigrams"},
    {"largest-entries", "", Page::Circuits, "Largest"},
    {"token-table", "", Page::Circuits, "Token table"},
    {"bigrams", "", Page::Circuits, "Bigrams"},
    {"positions", "", Page::Circuits, "Positions"},
    {"singular", "", Page::Circuits, "Singular"},
    {"eigen", "grid", Page::Eigenvalues, "All heads"},
    {"eigen", "induction", Page::Eigenvalues, "Induction"},
    {"eigen", "", Page::Eigenvalues, "One head"},
    {"composition", "wiring", Page::Composition, "Wiring"},
    {"composition", "", Page::Composition, "All pairs"},
    {"edge", "", Page::Composition, "Wiring"},
    {"virtual-weights", "", Page::Stream, "Virtual weights"},
    {"stream-spectra", "", Page::Stream, "Spectra"},
    {"clean-up", "", Page::Stream, "Clean-up"},
    {"attribute", "", Page::Paths, "Logit"},
    {"logit-lens", "", Page::Paths, "Lens"},
    {"score-paths", "", Page::Paths, "Score"},
    {"terms", "", Page::Paths, "Terms"},
    {"virtual-heads", "", Page::Paths, "Virtual heads"},
    {"patch", "", Page::Patching, ""},
    {"neuron", "intervals", Page::Neurons, "Intervals"},
    {"neuron", "", Page::Neurons, "Strongest"},
    {"neuron-weights", "links", Page::Neurons, "Links"},
    {"neuron-weights", "", Page::Neurons, "Logits"},
    {"neuron-text", "", Page::Neurons, "Editor"},
});

struct Setting {
  const char* option;
  const char* control;
  const char* choices;  // in the control's order; none for text
  std::optional<Page> page;
};

constexpr auto kSettings = std::to_array<Setting>({
    {"--score", "Score", "induction previous_token duplicate_token first_token entropy",
     Page::Heads},
    {"--embedding", "Token vectors", "auto raw normed mlp0"},
    {"--circuit", "Circuit", "ov full-ov qk", Page::Eigenvalues},
    {"--circuit", "Matrix", "qk ov", Page::Circuits},
    {"--baseline", "QK baseline", "start mean none"},
    {"--kind", "Kind", "q k v"},
    {"--split", "Split", "order layer qk"},
    {"--site", "View", "resid attn mlp head head-position q k v pattern path"},
    {"--metric", "Metric", "logit-diff log-prob loss"},
    {"--distance", "Distance", ""},
    {"--source", "Token", ""},
    {"--destination", "Token", ""},
    {"--out", "Token", ""},
    {"--token", "Token", ""},
    {"--from", "Writer", "", Page::Stream},
    {"--to", "Reader", "", Page::Stream},
    {"--answer", "Answer", ""},
    {"--versus", "Versus", ""},
    {"--clean", "Clean prompt", ""},
    {"--corrupt", "Corrupt prompt", ""},
    {"--receiver", "Receivers", ""},
    {"--pairs", "File of pairs", ""},
    {"--text", "Text to edit", "", Page::Neurons},
    {"--ids", "Text to edit", "", Page::Neurons},
});

class Words {
 public:
  explicit Words(const QString& command) {
    for (const std::string& word : words_of(command)) all_ << qt(word);
  }

  QString at(int place) const { return all_.value(place); }
  bool has(const char* word) const { return all_.contains(word); }
  QStringList values(const char* option) const {
    QStringList found;
    for (qsizetype i = 0; i + 1 < all_.size(); ++i) {
      if (all_[i] == option) found << all_[i + 1];
    }
    return found;
  }
  QString value(const char* option) const { return values(option).value(0); }
  std::string bytes(const char* option) const { return value(option).toStdString(); }

 private:
  QStringList all_;
};

std::string space_of(const Words& words) {
  return words.has("--head")       ? kHeadSpace
         : words.has("--after-ln") ? kAfterLnSpace
         : words.has("--space")    ? words.bytes("--space")
                                   : kNeuronSpace;
}

Json controls_of(const Words& words, const Route& route) {
  Json controls = Json::object();
  if (*route.view != 0) controls["View"] = route.view;
  for (const Setting& setting : kSettings) {
    if (!words.has(setting.option) || setting.page.value_or(route.page) != route.page) continue;
    const QString value = words.values(setting.option).join(", ");
    controls[setting.control] = *setting.choices == 0
                                    ? Json(value)
                                    : Json(QString(setting.choices).split(' ').indexOf(value));
  }
  const auto set_if = [&](const char* word, const char* control, const Json& value) {
    if (words.has(word)) controls[control] = value;
  };
  set_if("--value-weighted", "Weighting", 1);
  set_if("--output-weighted", "Weighting", 2);
  set_if("--sqrt-scale", "Boost faint", true);
  set_if("--key", "Direction", 1);
  set_if("--destination", "Side", 1);
  set_if("--out", "Side", 2);
  controls["Route"] = words.has("--keys-through") ? 2 : words.has("--values-through") ? 3 : 1;
  set_if("--through", "Via", true);
  set_if("--no-baseline", "Less the random baseline", false);
  set_if("--no-baseline", "Score baseline", 1);
  set_if("--against", "Score baseline", 2);
  set_if("--against", "Key", words.value("--against"));
  set_if("effect", "Shading", 1);
  set_if("wiring", "Whole model", !words.has("--head"));
  set_if("wiring", "Wires", words.value("--top"));
  if (route.page == Page::Circuits) controls["Sum OV"] = words.values("--head").size() > 1;
  if (words.at(0) == "edge") controls["Kind"] = words.value("--to").right(1).toUpper();
  return controls;
}

Place place_of(const Words& words, Page page) {
  Place place{.page = page};
  for (const QString& name :
       words.values("--head") + QStringList{words.value("--to").section('.', 0, 1)}) {
    if (const auto id = head_named(name)) place.toggle(*id);
  }
  if (!place.heads.empty()) place.head = place.heads.front();
  for (const char* option : {"--through", "--keys-through", "--values-through", "--from"}) {
    if (const auto id = head_named(words.value(option))) place.partner = id;
  }
  place.query = parse_index(words.bytes(words.has("--position") ? "--position" : "--query"));
  place.key = parse_index(words.bytes("--key"));
  if (const auto id = head_named(words.at(2)); id && page == Page::Neurons)
    place.select_unit({space_of(words), id->layer, id->head});
  return place;
}

}  // namespace

std::optional<SavedView> view_of_command(const Caption& caption) {
  if (caption.command.isEmpty()) return std::nullopt;
  const Words words(caption.command);
  const auto* route = std::ranges::find_if(kRoutes, [&](const Route& each) {
    return words.at(0) == each.command && (*each.with == 0 || words.has(each.with));
  });
  if (route == kRoutes.end()) return std::nullopt;
  SavedView view{
      .start_token = !words.has("--no-bos"),
      .folded = !words.has("--raw-weights"),
      .interventions = words.values("--intervene"),
      .reference = words.value("--reference"),
      .place = place_of(words, route->page),
      .controls = {{kPageKeys.at(static_cast<int>(route->page)), controls_of(words, *route)}}};
  if (words.at(0) == "neuron") {
    view.index = words.at(1).toStdString();
    view.units = space_of(words);
    return view;
  }
  view.model = {{words.at(1).toStdString(), words.bytes("--config"), words.bytes("--tokenizer")},
                caption.provenance.weights_hash};
  if (words.has("--text")) view.prompt = words.value("--text");
  for (const QString& path : words.values("--corpus"))
    view.corpus.paths.push_back(path.toStdString());
  view.corpus.column = words.bytes("--column");
  return view;
}

}  // namespace residua::ui
