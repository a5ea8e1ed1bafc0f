#pragma once

#include "engine/units/unit_weights.h"
#include "ui/figures/weights_source.h"

namespace residua::ui {

constexpr Index kListedLinks = 12;

FigurePtr logit_weight_lists(const WeightsSource& from, const Unit& unit,
                             const LogitWeights& weights, Index top);
FigurePtr link_lists(const WeightsSource& from, const Unit& unit, const NeuronLinks& links,
                     Index top);

/// A unit on one text.
struct NeuronReading {
  Unit unit;
  PromptRequest request;
  Prompt prompt;
  std::vector<float> activations;
  /// By space, as after SoLU's LayerNorm.
  std::map<std::string, std::vector<float>> other_readings;

  NeuronReading(const FoldedModel& model, Unit of, PromptRequest text, const Task& task);
};

/// If the index is given and has the unit, its maximum there is the full shade.
FigurePtr neuron_text(const WeightsSource& from, const NeuronReading& reading,
                      const NeuronIndex* index);

}  // namespace residua::ui
