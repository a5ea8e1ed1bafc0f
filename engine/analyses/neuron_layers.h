#pragma once

#include "engine/analyses/request/unit_options.h"
#include "engine/core/strings.h"
#include "engine/units/layer_overview.h"

namespace residua {

struct NeuronLayersAnalysis {
  static constexpr About about{"neuron-layers", "The kinds of neuron in each layer of an index",
                               kReadsFiles};

  enum class Figure { Kinds, Examples };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>(
        {{Figure::Kinds, "kinds"}, {Figure::Examples, "examples"}});
  }

  using Layers = std::vector<LayerOverview>;

  std::string index;
  std::string space = kNeuronSpace;
  std::optional<Index> layer;
  Index top = 10;
  Figure figure = Figure::Kinds;

  void parameters(Parameters& p) {
    list_index(p, index);
    list_space(p, space);
    p("layer", layer, "Give the clearest neurons of each kind in it (default: the first)")
        .presentation();
    list_top(p, top).presentation().on_page(8);
    list_figure(p, figure);
  }

  void resolve(Session& session) const {
    const std::vector<Index>& layers = session.index(index).info().space(space).layers;
    if (layer && std::ranges::count(layers, *layer) == 0)
      throw Error(index, "it has no layer " + std::to_string(*layer),
                  "Choose a layer that was scanned, such as " + std::to_string(layers[0]));
  }

  Layers run(Session& session) const {
    return layer_overview(session.index(index), space, session.task);
  }

  const LayerOverview& chosen(const Layers& layers) const {
    return layer ? *std::ranges::find(layers, *layer, &LayerOverview::layer) : layers[0];
  }

  std::span<const ClassifiedUnit> listed(const LayerOverview& overview, UnitKind kind) const {
    const std::span<const ClassifiedUnit> units = overview.of_kind(kind);
    return units.first(std::min(top, std::ssize(units)));
  }

  Provenance provenance(const Layers&, Session& session) const {
    return session.index(index).info().provenance;
  }

  Json to_json(const Layers& layers, Session& session) const {
    Json out{{"layers", Json::array()}, {"examples", Json::array()}};
    for (const LayerOverview& each : layers) {
      Json& entry = out["layers"].emplace_back(Json{{"layer", each.layer}});
      for (const auto& kind : kChoices<UnitKind>) entry[kind.key] = tidy(each.share_of(kind.value));
      entry["median_density"] = tidy(each.median_density);
    }
    for (const auto& kind : kChoices<UnitKind>) {
      for (const ClassifiedUnit& unit : listed(chosen(layers), kind.value)) {
        std::string text;
        for (const TokenId id : unit.tokens) text += session.index(index).token_texts()[id];
        out["examples"].push_back({{"neuron", unit.id.name()},
                                   {"kind", kind.key},
                                   {"text", escape_invalid_utf8(text)},
                                   {"agreeing", unit.agreeing}});
      }
    }
    return out;
  }
};

}  // namespace residua
