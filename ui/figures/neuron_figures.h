#pragma once

#include "engine/units/unit_weights.h"
#include "ui/figures/weights_source.h"

namespace residua::ui {

constexpr Index kListedLinks = 12;

FigurePtr logit_weight_lists(const WeightsSource& from, Unit neuron, const LogitWeights& weights,
                             Index top);
FigurePtr link_lists(const WeightsSource& from, Unit neuron, const NeuronLinks& links, Index top);

/// A neuron on one text.
struct NeuronReading {
  Unit neuron;
  PromptRequest request;
  Prompt prompt;
  std::vector<float> activations;
  std::vector<float> after_ln;  ///< For SoLU.

  NeuronReading(const Model& model, Unit of, PromptRequest text, const Task& task);
};

/// If the index is given and has the neuron, its maximum there is the full shade.
FigurePtr neuron_text(const WeightsSource& from, const NeuronReading& reading,
                      const NeuronIndex* index);

}  // namespace residua::ui
