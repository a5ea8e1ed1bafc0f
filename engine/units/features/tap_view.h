#pragma once

#include "engine/checkpoint/dictionary/tap.h"
#include "engine/circuits/folded_model.h"

namespace residua {

/// A tap on one model. It converts between the site's own rows and the rows that a coder sees.
class TapView {
 public:
  TapView(const Tap& tap, const Model& model) : tap_(tap), model_(&model) {}

  Site site() const { return tap_.site; }
  Matrix read(const ConstMatrixRef& site_rows) const;
  /// What must be added to the site for the coder to see these changes.
  Matrix change_at_site(const Matrix& changes) const;
  /// The reverse, for gradients: from the site's to that of what the coder writes.
  Matrix gradient_from_site(const Matrix& gradients) const;
  /// From gradients with respect to what the coder reads to those with respect to the site.
  Matrix gradient_at_site(const Matrix& gradients) const;

 private:
  const Norm& norm() const;
  Matrix own_columns(const Matrix& rows) const;
  Matrix widened(const Matrix& rows) const;
  Matrix over_gain(const Matrix& rows) const;

  Tap tap_;
  const Model* model_;
};

/// Directions at a site, as the directions in the residual stream that they write. Throws for a
/// site such as the queries, from which nothing is written linearly.
Matrix written_from(Site site, const Matrix& directions, const FoldedModel& model);
/// Gradients at a site, as the directions in the residual stream that they read, with attention
/// patterns, activation functions and the scales of norms left out.
Matrix read_into(Site site, const Matrix& gradients, const FoldedModel& model);

}  // namespace residua
