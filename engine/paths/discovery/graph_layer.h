#pragma once

#include "engine/model/backward.h"
#include "engine/units/spaces/unit_space.h"

namespace residua {

/// One layer of a graph's units, on the graph's tape.
class GraphLayer {
 public:
  GraphLayer(const FoldedModel& model, const UnitSpace& space, Index layer, const Tape& tape);

  /// What the tape must keep for that layer. Throws if gradients cannot be followed from its sites.
  static std::vector<Site> sites_for(const UnitSpace& space, const Architecture& architecture,
                                     Index layer);

  /// Where its units write, and so where a pass that follows edges stops.
  Site output_site() const { return space_->output_site(model_->architecture(), layer_); }
  Matrix activations() const;
  /// From the gradient at that site, on one or more copies of the tape.
  Matrix unit_gradients(const ConstMatrixRef& d_site) const;
  /// Where a pass back from a unit's activation starts, and that gradient there.
  std::pair<Site, Matrix> seed_of(const Unit& unit, Index position) const;

  /// Of a dictionary, at the output site: what it fails to reconstruct, and what its skip
  /// connection adds. Otherwise they are empty.
  const Matrix& error() const { return error_; }
  const Matrix& skip() const { return skip_; }

 private:
  const FoldedModel* model_;
  const UnitSpace* space_;
  const Tape* tape_;
  Index layer_;
  // A dictionary's are kept, since encoding costs as much as a pass.
  Matrix features_;
  std::vector<float> input_scales_, output_scales_;
  Matrix error_, skip_;
};

}  // namespace residua
