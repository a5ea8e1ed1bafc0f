#pragma once

#include "engine/analyses/request/unit_options.h"
#include "engine/units/unit_weights.h"

namespace residua {

struct NeuronTextAnalysis {
  static constexpr About about{"neuron-text", "A neuron's activation on each token of a text",
                               kReadsText};

  struct Reading {
    Unit unit;
    Prompt prompt;
    std::vector<float> activations;
    std::map<std::string, std::vector<float>>
        other_readings;  ///< By space, as after SoLU's LayerNorm.
  };

  UnitOptions unit;
  std::string index;

  void parameters(Parameters& p) {
    unit.parameters(p);
    p("index", index, "Shade up to the neuron's maximum there")
        .shown_as("INDEX")
        .input()
        .presentation();
  }

  void resolve(Session& session) const {
    unit.in(session.architecture());
    if (index.empty()) return;
    const NeuronIndex& from = session.index(index);
    require_same_weights(from, *session.model());
  }

  Reading run(Session& session) const {
    Reading reading{unit.in(session.architecture())};
    reading.prompt = session.prompt();
    const auto read = [&](const std::string& space) {
      return activations_of(session.weights(), {space, reading.unit.layer, reading.unit.index},
                            {reading.prompt.ids}, session.task)[0];
    };
    reading.activations = read(reading.unit.space);
    for (const UnitSpace* space : spaces_in(session.architecture())) {
      if (space->traits().base == reading.unit.space)
        reading.other_readings[space->traits().key] = read(space->traits().key);
    }
    return reading;
  }

  Provenance provenance(const Reading& reading, Session& session) const {
    Provenance origin = session.model()->provenance(reading.prompt.has_start_token);
    origin.seed = session.seed();
    return origin;
  }

  Json to_json(const Reading& reading, Session& session) const {
    Json out;
    for (std::size_t i = 0; i < reading.activations.size(); ++i) {
      Json& entry =
          out["tokens"].emplace_back(token_json(session.vocabulary(), reading.prompt.ids[i]));
      entry["value"] = tidy(reading.activations[i]);
      for (const auto& [space, values] : reading.other_readings) entry[space] = tidy(values[i]);
    }
    return out;
  }
};

}  // namespace residua
