#include "engine/analyses/request/unit_options.h"

#include <fmt/format.h>

#include "engine/analyses/request/feature_options.h"
#include "engine/core/strings.h"
#include "engine/units/features/dictionary.h"
#include "engine/units/unit_weights.h"

namespace residua {

void list_index(Parameters& p, std::string& index) {
  p("index", index, "What a scan wrote").argument("INDEX").input();
}

Parameter& list_space(Parameters& p, std::string& space) {
  return p("space", space, "The space of the units, such as neuron or feature")
      .shown_as("KEY")
      .alias("after-ln", kAfterLnSpace, "For SoLU, read the neurons after the LayerNorm")
      .alias("head", kHeadSpace, "Heads, and not neurons");
}

Parameter& list_unit(Parameters& p, std::string& name, const std::string& space, const char* help) {
  Parameter& added = p("neuron", name, help);
  added.names_parts = true;
  added.read = [&name, &space] {
    const std::optional<Unit> unit = Unit::named(space, name);
    return Json(unit ? unit->name() : name);
  };
  return added;
}

const FoldedModel& model_of(const NeuronIndex& index, const std::string& name,
                            const std::string& space, Session& session) {
  if (name.empty()) {
    session.inputs.open = index.info().source;
  } else {
    session.inputs.open.model = name;
  }
  require_same_weights(index, *session.model());
  if (const std::string key = index.info().feature_space(); is_feature_space(space)) {
    if (!session.inputs.dictionary.is_given())
      session.inputs.dictionary = dictionary_named_by(index);
    if (session.dictionary()->key() != key)
      throw Error(index.path(),
                  "this index is of another dictionary, or that one has changed since the scan",
                  "Name the one that was scanned with --dictionary, or scan again");
  }
  return session.weights();
}

void list_model_of_index(Parameters& p, std::string& name) {
  p("model", name, "Where the model is (default: where it was for the scan)")
      .shown_as("MODEL")
      .input(InputKind::Model);
}

void UnitOptions::parameters(Parameters& p) {
  list_unit(p, name, space, "Its layer and index, as in L9N652 or 9.652, or L8F123 for a feature")
      .argument("NEURON");
  list_space(p, space);
}

Json snippets_json(const NeuronIndex& index, const std::vector<Snippet>& snippets) {
  Json list = Json::array();
  for (const Snippet& snippet : snippets) {
    const auto ids = std::span(snippet.ids).subspan(snippet.first, snippet.activations.size());
    Json tokens = Json::array();
    for (const TokenId id : ids) tokens.push_back(escape_invalid_utf8(index.token_texts()[id]));
    list.push_back({{"ids", std::vector(ids.begin(), ids.end())},
                    {"tokens", tokens},
                    {"activations", tidy(snippet.activations)},
                    {"peak", snippet.marked - snippet.first},
                    {"first", snippet.first},
                    {"window", snippet.ids},
                    {"source", escape_invalid_utf8(snippet.source)},
                    {"offset", snippet.offset}});
  }
  return list;
}

std::string snippet_lines(const NeuronIndex& index, const std::string& title,
                          const std::vector<Snippet>& snippets) {
  std::string out = "\n" + title + "\n";
  for (const Snippet& snippet : snippets) {
    std::string text;
    for (Index i = std::max<Index>(snippet.marked - 12, 0);
         i < std::min(snippet.marked + 5, std::ssize(snippet.ids)); ++i) {
      const std::string token =
          (index.info().has_tokenizer ? "" : " ") + index.token_texts()[snippet.ids[i]];
      text += i == snippet.marked ? "[[" + token + "]]" : token;
    }
    out += fmt::format("{:10.4f}  {}\n", snippet.at(snippet.marked), printable(text));
  }
  return out;
}

}  // namespace residua
