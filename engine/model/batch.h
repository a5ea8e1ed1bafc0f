#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/model/model.h"
#include "engine/model/run_plan.h"

namespace residua {

/// The forward pass's bookkeeping. The sequences that are running lie end to end in each
/// activation, with no padding; this tracks which they are, and carries out their plans' edits and
/// keeps.
class Batch {
 public:
  struct Row {
    const RowPlan* plan;
    RowResult* result;
    std::optional<Site> last;  ///< The last site that the row needs.
    Index offset = 0;
    Index skipped = 0;  ///< Its first positions, once `narrow` has dropped them.

    Index length() const { return std::ssize(plan->ids) - skipped; }
    bool edits(Site site) const;
    bool has_source(Site site) const;
    bool touches(Site site) const;
    /// Whether the row needs anything that comes after `site`.
    bool continues_past(Site site) const { return last && *last > site; }
  };

  /// Throws if a plan does not fit the model.
  Batch(const Model& model, std::span<const RowPlan> plans, std::span<RowResult> results,
        const BatchPlan* together = nullptr);

  const std::vector<Row>& rows() const { return running_; }
  Index size() const { return std::ssize(ids_); }
  const std::vector<TokenId>& ids() const { return ids_; }
  const std::vector<std::int32_t>& positions() const { return positions_; }

  /// Begins with the rows that start from the embedding.
  void start();
  /// Drops the rows that are done, and admits those that start at `layer`. Returns the residual
  /// stream of the new batch.
  Tensor enter(Index layer, const Tensor& residual);
  /// For when the last layer's heads have mixed their values, and nothing more passes between
  /// positions. Drops those that no plan needs, from the batch and from these activations.
  void narrow(std::initializer_list<Tensor*> activations);

  bool edits(Site site) const;
  bool touches(Site site) const;
  bool continues_past(Site site) const;
  /// Whether a plan touches the scale of a norm, or its normalised input.
  bool looks_inside_norm(Site scale_site) const;

  /// What the layer's attention reads, for all rows.
  AttentionInputs heads(Index layer, const BatchPlan::MakeHeads& usual) const {
    return together_.heads ? together_.heads(layer, usual) : usual();
  }
  /// Edits, then keeps, each row's part of `x`.
  void visit(Site site, const MatrixRef& x) const;
  /// The same for a matrix that is one row's alone, and that is kept without a copy.
  void visit_own(const Row& row, Site site, const Tensor& x) const;
  /// A norm, which visits `scale_site` and the normalised input. `out` may be `x`.
  void normalize(const ConstMatrixRef& x, const MatrixRef& out, NormKind kind, const Norm& w,
                 Site scale_site) const;

 private:
  void set_running(std::vector<Row> rows);
  void apply(const Row& row, Site site, const MatrixRef& x, const Tensor* owner) const;

  const Model& model_;
  const BatchPlan& together_;
  std::vector<Row> all_;
  std::vector<Row> running_;
  std::vector<TokenId> ids_;
  std::vector<std::int32_t> positions_;
  mutable std::map<std::pair<const RowPlan*, Site>, Tensor> sources_;  // of edits
};

}  // namespace residua
