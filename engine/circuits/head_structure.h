#pragma once

#include "engine/circuits/head_circuit.h"
#include "engine/model/site.h"

/// What a head's matrices say about positions, and along their singular directions.
namespace residua {

struct PositionalPreference {
  /// From W_pos QK W_posᵀ. If positions are rotary there is no such matrix: the scores are then the
  /// model's own, on random tokens, with the start token left out.
  bool from_weights = true;
  Index side = 0;
  std::vector<float> scores;     ///< [query][key] for the first `side` positions; NaN where masked.
  std::vector<float> by_offset;  ///< The mean score of a key that far back.
};

PositionalPreference positional_preference(const FoldedModel& model, HeadId head,
                                           std::uint64_t seed, const Task& task = {});

/// A singular pair, read as tokens. Its sign is arbitrary, so it has both ends.
struct SingularDirection {
  double value = 0;
  std::array<std::vector<TokenValue>, 2>
      left;  ///< OV's sources or QK's destinations: along it, and against.
  std::array<std::vector<TokenValue>, 2> right;  ///< OV's outs or QK's sources.
};

/// The first `count`, or as many as are not zero.
std::vector<SingularDirection> singular_directions(const FoldedModel& model,
                                                   const HeadCircuit& circuit, bool of_ov,
                                                   Index count, Index top, const Task& task = {});

/// The model's stacked scores or patterns of each layer, on up to 128 random tokens.
void on_random_tokens(const Model& model, SiteKind kind, Index layers, std::uint64_t seed,
                      const std::function<void(Index layer, const ConstMatrixRef& stacked)>& use,
                      const Task& task);

}  // namespace residua
