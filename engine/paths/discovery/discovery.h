#pragma once

#include "engine/paths/discovery/edge_scores.h"
#include "engine/paths/discovery/edge_sets.h"

namespace residua {

/// Every edge's score, and how faithful the sets of the largest edges are.
struct Discovery {
  /// A circuit is the smallest set on the curve that reaches this.
  static constexpr float kFaithful = 0.85F;

  std::shared_ptr<const EdgeScores> scored;
  std::vector<Index> sizes;  ///< In ascending order. Empty while the scores are filling in.
  Sweep sets;                ///< A cell for each of `sizes`.

  /// NaN for a size that has not been run.
  Mean faithfulness(Index size) const;
  /// The smallest of `sizes` that is faithful, or if none is, the largest.
  Index circuit_size() const;
  bool is_complete() const {
    return !sizes.empty() && sets.measured.rows_done == sets.measured.size();
  }
};

/// From 0.1% to 100% of the edges, in steps of 1, 2 and 5.
std::vector<Index> curve_sizes(Index edges);

/// Runs the sets of the largest edges that have these sizes.
Discovery measure_circuits(const Model& model, const PromptTask& prompts,
                           const std::shared_ptr<const EdgeScores>& scored,
                           const std::vector<Index>& sizes, const Task& task = {},
                           const std::function<void(const Discovery&)>& on_partial = {});

/// The heads and MLPs that these edges join, in the order of the model.
std::vector<Component> members_of(const EdgeSpace& space, std::span<const Index> edges);

/// At most `count` of a circuit's edges, which are given largest first, that can be read as a
/// diagram. It grows back from the logits, each time by the largest edge into what it has so far.
/// The last third of the edges join nodes that it has: first one into each node that has none, and
/// then the largest.
std::vector<Index> backbone_of(const EdgeSpace& space, std::span<const Index> edges, Index count);

}  // namespace residua
