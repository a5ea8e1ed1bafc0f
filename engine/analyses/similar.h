#pragma once

#include "engine/analyses/request/unit_options.h"
#include "engine/units/similar.h"

namespace residua {

struct SimilarAnalysis {
  static constexpr About about{"similar", "The neurons whose activations correlate with one",
                               kReadsFiles};

  struct Similar {
    std::vector<RankedUnit> here;
    std::vector<RankedUnit> there;  ///< In the other index.
  };

  std::string index;
  UnitOptions unit;
  std::string other;
  Index top = 10;

  void parameters(Parameters& p) {
    list_index(p, index);
    unit.parameters(p);
    p("other", other, "Also those of another model, scanned on the same text")
        .shown_as("INDEX")
        .input();
    list_top(p, top).on_page(18);
  }

  Similar run(Session& session) const {
    const NeuronIndex& from = session.index(index);
    Similar found{similar_units(from, unit.in(from), from, top, session.task)};
    if (other.empty()) return found;
    // An index that is named twice is opened twice, so that the unit finds itself in the other.
    const NeuronIndex& among = session.index(other);
    const auto again = &among == &from ? std::make_unique<NeuronIndex>(other) : nullptr;
    found.there = similar_units(from, unit.in(from), again ? *again : among, top, session.task);
    return found;
  }

  Provenance provenance(const Similar&, Session& session) const {
    return session.index(index).info().provenance;
  }

  Json to_json(const Similar& found, Session&) const {
    Json out{{"similar", Json::array()}};
    for (const auto& [key, list] :
         {std::pair("similar", &found.here), std::pair("other", &found.there)}) {
      for (const RankedUnit& each : *list)
        out[key].push_back({{"neuron", each.id.name()}, {"correlation", tidy(each.value)}});
    }
    return out;
  }
};

}  // namespace residua
