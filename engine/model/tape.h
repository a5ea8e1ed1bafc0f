#pragma once

#include "engine/core/task.h"
#include "engine/model/model.h"
#include "engine/model/run_plan.h"

namespace residua {

/// A forward pass that has kept what the backward pass needs, with all its rows end to end. Rows
/// may have prefixes, which count as constants. So does the change that any edit makes.
class Tape {
 public:
  struct Row {
    Index offset = 0;
    Index length = 0;
    std::vector<AttentionInputs> prefix;
  };

  /// It keeps the sites of `also` too. The plans must run from the embedding, and edit no head. If
  /// they have `final_positions`, they must keep and edit nothing themselves. The sites after the
  /// last layer's `Z`, and their gradients, are then *narrow*: they have only those positions.
  Tape(const Model& model, std::span<const RowPlan> plans, const std::vector<Site>& also = {},
       const Task& task = {}, BatchPlan together = {});

  /// What a tape must also keep, if the gradients of weights will be wanted.
  static std::vector<Site> sites_for_weights(const Architecture& architecture);
  /// About how many bytes a tape and a pass back through it take, for this many tokens.
  static Index bytes_for(const Architecture& architecture, Index tokens);

  const Model& model() const { return *model_; }
  const std::vector<Row>& rows() const { return rows_; }
  Index size() const { return std::ssize(ids_); }
  std::span<const TokenId> ids() const { return ids_; }
  std::span<const std::int32_t> positions() const { return positions_; }

  Tensor operator[](Site site) const;
  AttentionInputs heads(Index layer) const;
  /// The residual stream that enters `layer`; for `n_layers`, the final norm.
  Tensor stream(Index layer) const;
  /// The residual stream that the layer's MLP reads.
  Tensor mlp_stream(Index layer) const;

  /// From all positions to the narrow ones, and back with zeros in the others. A matrix that is
  /// empty, or that has those rows already, is returned as it is.
  Tensor narrowed(const Tensor& x) const;
  Tensor widened(const Tensor& x) const;

  /// As if the rows had been run this many times, so that one pass can go back from several seeds.
  /// A site is copied only when it is asked for.
  Tape repeated(Index copies) const;

 private:
  Tensor with_copies(const Tensor& x) const;

  const Model* model_;
  std::vector<Row> rows_;
  std::vector<TokenId> ids_;
  std::vector<std::int32_t> positions_;
  std::vector<std::int32_t> narrow_;  // the rows of a narrow site, among all
  std::map<Site, Tensor> sites_;
  std::vector<AttentionInputs> heads_;
  Index copies_ = 1;
};

}  // namespace residua
