#pragma once

#include "engine/circuits/head_circuit.h"
#include "engine/model/component.h"
#include "engine/units/index/index.h"

/// What the model itself says of a neuron, with no corpus.
namespace residua {

/// Reads "9.652". Throws, with the valid range, unless the model has it.
Unit parse_neuron(const std::string& name, const Architecture& architecture);

/// Throws unless the index was made from these weights.
void require_same_weights(const NeuronIndex& index, const Model& model);

/// For each text, a neuron's activation at each position. The model stops at its layer.
std::vector<std::vector<float>> activations_of(const Model& model, const UnitId& unit,
                                               const std::vector<std::vector<TokenId>>& texts,
                                               const Task& task = {});

/// Its output row through the unembedding.
struct LogitWeights {
  std::vector<TokenValue> raised;
  std::vector<TokenValue> lowered;
};

LogitWeights logit_weights(const FoldedModel& model, Unit neuron, Index top);
/// That weight for one token and every neuron, [layer][index].
std::vector<float> token_promotion(const FoldedModel& model, TokenId token, const Task& task = {});

struct Link {
  Component component;  ///< A neuron, a head's output, or a head's input.
  float weight = 0;
};

/// The strongest virtual weights. With a neuron, the cosine of one's output and the other's input;
/// with a head, the composition score of its matrix and the neuron's direction.
struct NeuronLinks {
  std::vector<Link> from_heads;
  std::vector<Link> from_neurons;
  std::vector<Link> to_heads;
  std::vector<Link> to_neurons;
};

NeuronLinks neuron_links(const FoldedModel& model, Unit neuron, Index top, const Task& task = {});

}  // namespace residua
