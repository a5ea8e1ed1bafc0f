#pragma once

#include "engine/circuits/head_circuit.h"
#include "engine/model/component.h"
#include "engine/units/index/index.h"

/// What the model itself says of a unit, with no corpus. Each throws if the model lacks the unit.
namespace residua {

/// Throws unless the index was made from these weights.
void require_same_weights(const NeuronIndex& index, const Model& model);

/// For each text, a unit's activation at each position. The model stops at its layer.
std::vector<std::vector<float>> activations_of(const FoldedModel& model, const Unit& unit,
                                               const std::vector<std::vector<TokenId>>& texts,
                                               const Task& task = {});

/// Its output direction through the unembedding.
struct LogitWeights {
  std::vector<TokenValue> raised;
  std::vector<TokenValue> lowered;
};

LogitWeights logit_weights(const FoldedModel& model, const Unit& unit, Index top);
/// That weight for one token and every unit of a space, [layer][index].
std::vector<std::vector<float>> token_promotion(const FoldedModel& model, const std::string& space,
                                                TokenId token, const Task& task = {});

struct Link {
  Component component;  ///< A neuron, a head's output, or a head's input.
  float weight = 0;
};

/// The strongest virtual weights. With a neuron, the cosine of one's output and the other's input;
/// with a head, the composition score of its matrix and the unit's direction.
struct NeuronLinks {
  std::vector<Link> from_heads;
  std::vector<Link> from_neurons;
  std::vector<Link> to_heads;
  std::vector<Link> to_neurons;
};

NeuronLinks neuron_links(const FoldedModel& model, const Unit& unit, Index top,
                         const Task& task = {});

}  // namespace residua
