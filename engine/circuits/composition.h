#pragma once

#include "engine/circuits/folded_model.h"

namespace residua {

/// The input of the later head.
using CompositionKind = HeadInput;
inline constexpr std::array kCompositionKinds = kHeadInputs;

struct Partner {
  HeadId head;
  float score = 0;  ///< Less the baseline.
};

/// |OV₁ X| / (|OV₁| |X|) in Frobenius norms, where X is the later head's QK, QKᵀ or OV.
struct Composition {
  CompositionKind kind = CompositionKind::K;
  Index n_layers = 0;
  Index n_heads = 0;
  /// [from][to], by layer and head. NaN unless `from` is in an earlier layer, and for a zero head.
  std::vector<float> raw;
  float baseline = 0;  ///< The mean for random matrices of the same shapes.
  Provenance provenance;

  Index size() const { return n_layers * n_heads; }
  HeadId head_at(Index index) const { return {index / n_heads, index % n_heads}; }
  float raw_of(HeadId from, HeadId to) const {
    return raw[(from.layer * n_heads + from.head) * size() + to.layer * n_heads + to.head];
  }
  /// Strongest first.
  std::vector<Partner> read_by(HeadId reader, Index count) const;
  std::vector<Partner> readers_of(HeadId writer, Index count) const;
};

/// With rotary positions, QK is taken at distance 0. Throws for a model of fewer than two layers.
Composition composition(const FoldedModel& model, CompositionKind kind, std::uint64_t seed,
                        const Task& task = {});
/// Several kinds at once, which is quicker than each in turn.
std::vector<Composition> compositions(const FoldedModel& model,
                                      std::span<const CompositionKind> kinds, std::uint64_t seed,
                                      const Task& task = {});

/// The raw score of one pair of heads.
float composition_score(const FoldedModel& model, HeadId from, HeadId to, CompositionKind kind);

/// The raw score of every writer with every reader, [writer][reader], whatever their layers.
std::vector<float> composition_scores(const std::function<LowRank(Index)>& writer, Index writers,
                                      const std::function<LowRank(Index)>& reader, Index readers,
                                      const Task& task = {});

}  // namespace residua
