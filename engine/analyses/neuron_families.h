#pragma once

#include "engine/analyses/request/unit_options.h"
#include "engine/units/families.h"

namespace residua {

struct NeuronFamiliesAnalysis {
  static constexpr About about{"neuron-families", "Groups of neurons whose activations correlate",
                               kReadsFiles};
  /// Below this, a sketch's error would put unrelated sparse neurons together.
  static constexpr double kLeastThreshold = 0.3;

  enum class Figure { Families, Members };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>(
        {{Figure::Families, "families"}, {Figure::Members, "members"}});
  }

  using Families = std::vector<UnitFamily>;

  std::string index;
  std::string space = kNeuronSpace;
  double threshold = 0.6;
  std::string neuron;
  Index top = 20;
  Figure figure = Figure::Families;

  void parameters(Parameters& p) {
    list_index(p, index);
    list_space(p, space);
    p("threshold", threshold, "The least correlation with a family's centre")
        .range(kLeastThreshold, 1);
    list_unit(p, neuron, space, "Give the members of its family (default: of the largest)")
        .shown_as("L.N")
        .presentation();
    list_top(p, top).presentation().on_page(200);
    list_figure(p, figure);
  }

  void resolve(Session& session) const {
    refuse_if(!(threshold >= kLeastThreshold && threshold <= 1), "--threshold is from 0.3 to 1");
    if (!neuron.empty()) session.index(index).info().parse_unit(space, neuron);
  }

  Families run(Session& session) const {
    return unit_families(session.index(index), space, threshold, *session.devices->cpu(),
                         session.task);
  }

  /// Null if there is none.
  const UnitFamily* chosen(const Families& families, Session& session) const {
    if (neuron.empty()) return families.empty() ? nullptr : families.data();
    return family_of(families, session.index(index).info().parse_unit(space, neuron));
  }

  Provenance provenance(const Families&, Session& session) const {
    return session.index(index).info().provenance;
  }

  Json to_json(const Families& families, Session& session) const {
    Json out{{"found", families.size()},
             {"neurons_in_families", 0},
             {"families", Json::array()},
             {"members", Json::array()}};
    Index grouped = 0;
    for (const UnitFamily& family : families) {
      grouped += std::ssize(family.members);
      if (std::ssize(out["families"]) == top) continue;
      const auto [first, last] = std::ranges::minmax(family.members, {}, &RankedUnit::id);
      out["families"].push_back({{"centre", family.centre().name()},
                                 {"size", family.members.size()},
                                 {"mean_correlation", tidy(family.mean_correlation())},
                                 {"first_layer", first.id.layer},
                                 {"last_layer", last.id.layer}});
    }
    out["neurons_in_families"] = grouped;
    if (const UnitFamily* family = chosen(families, session)) {
      for (const auto& [id, correlation] : family->members)
        out["members"].push_back({{"neuron", id.name()}, {"correlation", tidy(correlation)}});
    }
    return out;
  }
};

}  // namespace residua
