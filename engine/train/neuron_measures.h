#pragma once

#include <span>

#include "engine/core/choices.h"
#include "engine/model/model.h"
#include "engine/train/dataset.h"

namespace residua::train {

/// What a run logs of each layer's neurons. Each is from 0 to 1.
enum class NeuronMeasure { ActivityRatio, Dead, OneToken };

constexpr auto choices_of(NeuronMeasure) {
  using enum NeuronMeasure;
  return std::to_array<Choice<NeuronMeasure>>({{ActivityRatio, "activity-ratio", "Activity ratio"},
                                               {Dead, "dead", "Dead share"},
                                               {OneToken, "one-token", "One-token share"}});
}

/// What it means, in a line.
const char* definition_of(NeuronMeasure measure);

/// By measure and then by layer. NaN where a layer has no neuron to measure.
using NeuronMeasures = std::array<std::vector<float>, kChoices<NeuronMeasure>.size()>;

/// On about 16,000 tokens' worth of the rows, without their first tokens. Neurons are read before
/// SoLU's LayerNorm. Empty if the model has none.
NeuronMeasures measure_neurons(const Model& model, std::span<const Row> rows);

}  // namespace residua::train
