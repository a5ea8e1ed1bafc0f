#pragma once

#include "engine/paths/logit_paths.h"

namespace residua {

/// A unit at one position of a prompt.
struct UnitAt {
  Unit unit;
  Index position = 0;

  bool operator==(const UnitAt&) const = default;
  /// Reads "mlp10.1318@5" or "L10N1318@5". Throws unless the model has the unit.
  static UnitAt parse(const std::string& text, const Architecture& architecture);
  std::string name() const;
};

/// One input of a node or of the target.
struct GraphInput {
  enum class Kind {
    Node,
    Token,
    Error,  ///< What a dictionary fails to reconstruct, in one layer and at one position.
  };

  Kind kind = Kind::Node;
  Index from = 0;    ///< The node's number, or else the position.
  float weight = 0;  ///< What it adds to the activation or the logit that it enters.
  Index layer = 0;   ///< Of an error.
};

/// What a node's activation or the target is made of, by the paths that pass through no other unit.
struct Inflow {
  std::vector<GraphInput> inputs;  ///< Those that are not zero.
  float other_units = 0;           ///< From the units that are not nodes, and those at position 0.
  float skip = 0;                  ///< From a transcoder's skip connections.
  float remainder = 0;             ///< The value less all of those: the part that biases give.
};

struct GraphNode : UnitAt {
  float activation = 0;
  float slope = 0;     ///< The target's gradient.
  float effect = NAN;  ///< The target, minus the target when this unit is really zeroed here.
  Inflow inflow;

  float attribution() const { return activation * slope; }
};

/// The units that carry one prediction, with attention patterns and norm scales held constant.
struct UnitGraph {
  float total = 0;               ///< The target's value.
  Inflow inflow;                 ///< The target's.
  std::vector<GraphNode> nodes;  ///< The largest attributions in size, largest first.
  std::vector<float> tokens;     ///< The attribution of each token's embedding, by every path.
  /// The same for a dictionary's errors, by layer and then by position. Empty for other units.
  std::map<Index, std::vector<float>> errors;

  /// "embed@3", "error8@3", or the node's name.
  std::string name_of(const GraphInput& input) const;
};

struct GraphRequest {
  std::vector<TokenId> ids;
  Answer target;  ///< With no `versus`, the logit is taken less the mean logit.
  std::string space = kNeuronSpace;
  Index top = 50;
};

/// Throws if the model has no such units, or the request leaves no place for one.
void check_graph(const Architecture& architecture, const std::string& space, Index position);

/// An attribution graph (Ameisen et al., 2025) whose nodes are a space's units (Arora et al.,
/// 2025).
UnitGraph unit_graph(const std::shared_ptr<const Model>& model, const GraphRequest& request,
                     const Task& task = {});

/// Some units whose activations are all multiplied by one factor.
struct UnitScaling {
  std::vector<UnitAt> members;
  float factor = 0;
};

struct ScaledOutcome {
  float total = 0;        ///< The target's value.
  float probability = 0;  ///< Of the target's token.
  Prediction likeliest;
};

/// Really runs the prompt once for each scaling.
std::vector<ScaledOutcome> scale_units(const std::shared_ptr<const Model>& model,
                                       const GraphRequest& request,
                                       const std::vector<UnitScaling>& scalings,
                                       const Task& task = {});

}  // namespace residua
