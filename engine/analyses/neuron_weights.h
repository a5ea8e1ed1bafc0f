#pragma once

#include "engine/analyses/request/unit_options.h"
#include "engine/units/unit_weights.h"

namespace residua {

struct NeuronWeightsAnalysis {
  static constexpr About about{
      "neuron-weights", "The tokens that a neuron raises and lowers, and what it reads and writes"};

  enum class Figure { Logits, Links };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>({{Figure::Logits, "logits"}, {Figure::Links, "links"}});
  }

  UnitOptions unit;
  Index top = 10;
  Figure figure = Figure::Logits;

  void parameters(Parameters& p) {
    unit.parameters(p);
    list_top(p, top).on_page(figure == Figure::Links ? 12 : 18);
    list_figure(p, figure);
  }

  LogitWeights run(Session& session) const {
    const Unit own = unit.in(session.architecture());
    return logit_weights(session.weights(), own, top);
  }

  NeuronLinks links(Session& session) const {
    return neuron_links(session.weights(), unit.in(session.architecture()), top, session.task);
  }

  Json to_json(const LogitWeights& logits, Session& session) const {
    const auto json_of = [](const std::vector<Link>& list) {
      Json out = Json::array();
      for (const Link& link : list)
        out.push_back({{"name", link.component.name()}, {"value", tidy(link.weight)}});
      return out;
    };
    const NeuronLinks found = links(session);
    return {{"raised", tokens_json(session.vocabulary(), logits.raised)},
            {"lowered", tokens_json(session.vocabulary(), logits.lowered)},
            {"from_heads", json_of(found.from_heads)},
            {"from_neurons", json_of(found.from_neurons)},
            {"to_heads", json_of(found.to_heads)},
            {"to_neurons", json_of(found.to_neurons)}};
  }
};

}  // namespace residua
