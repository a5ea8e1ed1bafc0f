#pragma once

#include "engine/paths/tasks/patching.h"

namespace residua {

/// The two runs of one sequence, as a patching sweep sees them.
class PatchedSequence : public SequenceCells {
 public:
  PatchedSequence(const PatchRequest& request, const PatchGrid& grid, const FoldedModel& weights,
                  const PromptPair& pair, const SequenceRuns& runs);

  const PromptRun& base() const override { return base_.run(); }
  Index usual_length() const override { return changed_.count; }

 protected:
  const PatchRequest& request_;
  const PatchGrid& grid_;
  const PromptPair& pair_;
  const Architecture& a_;
  Trace base_;   ///< The run that is patched.
  Trace donor_;  ///< The run that the patch is taken from.
  /// What a cell that is not by position patches: runs of positions at which the two may differ.
  std::vector<Span> patched_;
  Span changed_;  ///< From the first of those to the end.
};

/// Activation patching: each cell replaces one activation, and all that follows responds.
class ActivationCells final : public PatchedSequence {
 public:
  using PatchedSequence::PatchedSequence;
  std::vector<Rerun> make(std::span<const Index> cells) const override;

 private:
  Rerun rerun(Index cell) const;
};

/// Path patching: each cell changes one sender's output, only as the receivers read it.
class PathCells final : public PatchedSequence {
 public:
  PathCells(const PatchRequest& request, const PatchGrid& grid, const FoldedModel& weights,
            const PromptPair& pair, const SequenceRuns& runs);
  std::vector<Rerun> make(std::span<const Index> cells) const override;
  std::vector<Component> receivers() const override { return request_.receivers; }
  bool replaces_streams() const override { return request_.recompute_mlps; }

 private:
  Matrix mlp_input(Index layer) const;
  Matrix change_in(const Component& sender) const;
  void pass_through_mlp(Index layer, const MatrixRef& changes) const;
  void deliver(const Component& receiver, const Matrix& change, Rerun& rerun) const;
};

}  // namespace residua
