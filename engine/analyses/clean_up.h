#pragma once

#include "engine/analyses/request/options.h"
#include "engine/circuits/residual_stream.h"

namespace residua {

struct CleanUpAnalysis {
  static constexpr About about{"clean-up", "Neurons and heads that may erase what they read"};

  Index top = 10;

  void parameters(Parameters& p) { list_top(p, top).on_page(18); }

  CleanUp run(Session& session) const {
    return clean_up(session.weights(), top, session.seed(), session.task);
  }

  Json to_json(const CleanUp& found, Session&) const {
    Json out{{"neurons", Json::array()}, {"heads", Json::array()}};
    for (const Entry& neuron : found.neurons)
      out["neurons"].push_back({{"neuron", Unit{kNeuronSpace, neuron.row, neuron.col}.name()},
                                {"cosine", tidy(neuron.value)}});
    for (const CleanUpHead& each : found.heads) {
      out["heads"].push_back({{"head", each.head.name()},
                              {"positivity", tidy(each.positivity)},
                              {"self_attention", tidy(each.self_attention)}});
    }
    return out;
  }
};

}  // namespace residua
