#include "engine/analyses/features.h"

#include <fmt/format.h>

#include "engine/analyses/request/feature_options.h"
#include "engine/core/strings.h"

namespace residua {

ActiveFeatures FeaturesAnalysis::run(Session& session) const {
  const Dictionary& dictionary = *session.dictionary();
  return active_features(*session.run({.sites = dictionary.sites()}), dictionary, session.task);
}

Json FeaturesAnalysis::to_json(const ActiveFeatures& found, Session& session) const {
  Json out{{"dictionary", dictionary_json(*session.dictionary())},
           {"tokens", texts_json(session.vocabulary(), found.prompt.ids)},
           {"l0", tidy(found.mean(&LayerFit::l0))},
           {"variance_explained", tidy(found.mean(&LayerFit::variance_explained))},
           {"relative_errors", tidy(found.relative_errors)}};
  for (const std::vector<ActiveFeature>& features : found.by_position) {
    Json& list = out["active"].emplace_back(Json::array());
    for (const auto& [id, value] : features)
      list.push_back({{"id", id.index}, {"layer", id.layer}, {"value", tidy(value)}});
  }
  return out;
}

std::string FeaturesAnalysis::to_terminal(const ActiveFeatures& found, Session& session) const {
  TextTable table{"", {{"position", "token", "active", "strongest features"}}};
  for (Index at = 0; at < std::ssize(found.by_position); ++at) {
    if (position.value_or(at) != at) continue;
    const std::span features = found.by_position[at];
    std::vector<std::string> strongest;
    for (const auto& [id, value] : features.first(std::min(top, std::ssize(features))))
      strongest.push_back(fmt::format("{} {:.2f}", id.label(), value));
    table.rows.push_back({std::to_string(at),
                          token_label(session.vocabulary().text_of(found.prompt.ids[at])),
                          std::to_string(features.size()), join(strongest, ", ")});
  }
  const float explained = found.mean(&LayerFit::variance_explained);
  return to_text(table) +
         (std::isnan(explained)
              ? ""
              : fmt::format(
                    "\nAfter position 0, L0 is {:.1f} and the variance explained is {:.3f}{}.\n",
                    found.mean(&LayerFit::l0), explained,
                    found.layers.size() > 1 ? ", in the mean over its layers" : ""));
}

}  // namespace residua
