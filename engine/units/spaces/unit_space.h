#pragma once

#include "engine/circuits/folded_model.h"
#include "engine/model/run_plan.h"
#include "engine/model/site.h"
#include "engine/model/unit.h"

namespace residua {

/// What is true of a space in every model.
struct SpaceTraits {
  /// What commands and files call it, in lower-case letters, digits, `_` and `-`. Labels and
  /// indexes are stored under it, so it must always stand for the same units of the same weights.
  std::string key;
  std::string label;  ///< For a list of spaces: "Neurons".
  std::string noun = "unit";
  std::string qualifier;  ///< What follows a unit's name in a title: " after the LN".
  std::string needs;      ///< What a model must have, to have any: "MLPs".
  /// If it reads another space's units at a second place: that space's key, and its label beside
  /// this one. The two readings of a unit share its label, its weights and its selection.
  std::string base;
  std::string base_label;
  /// An activation is the length of a vector, so a unit is never silent and has no one direction.
  bool is_length = false;
  bool scanned_by_default = false;
};

/// From a site's matrix to the activations of a layer's units: [positions, units].
using Encoder = std::function<Matrix(const Matrix& site)>;

/// How to take hold of something in a run, in order to ablate it.
struct Handle {
  Site site;
  /// Its values, from any rows of the site.
  std::function<Matrix(const Matrix& rows)> read;
  /// Changes rows of the site, or of `output`, so that it has these values. `source` is the same
  /// rows of the site.
  std::function<void(const MatrixRef& rows, const Matrix& source, const ConstMatrixRef& values)>
      write;
  Matrix zero;  ///< One row: its values when it is zeroed.
  /// If it is set, `write` changes this site, and its `source` is as it was before any edit.
  std::optional<Site> output;

  /// The edit in which `change` gets the rows to write to, and their source.
  Edit edit(const std::function<void(const MatrixRef& rows, const Matrix& source)>& change) const;
  /// For something that is simply some of a site's columns.
  static Handle on_columns(Backend& backend, Site site, Index first, Index count);
};

/// One way to read units from a model. Whatever scans, shows, labels, rates or ablates a unit knows
/// only this interface. What it returns may refer to the `Model`, but not to the `FoldedModel`.
class UnitSpace {
 public:
  explicit UnitSpace(SpaceTraits traits) : traits_(std::move(traits)) {}
  UnitSpace(const UnitSpace&) = delete;
  UnitSpace& operator=(const UnitSpace&) = delete;
  virtual ~UnitSpace() = default;

  const SpaceTraits& traits() const { return traits_; }

  /// The units in each of its layers. Zero if the model has none.
  virtual Index size(const Architecture& architecture) const = 0;
  /// In order. By default, all of the model's.
  virtual std::vector<Index> layers(const Architecture& architecture) const;
  /// Whether negative activations mean as much as positive ones, and so are sampled and shaded.
  virtual bool is_signed(const Architecture&) const { return false; }
  virtual Site site(const Architecture& architecture, Index layer) const = 0;
  /// Where its units write. For all but a transcoder's, that is the same site.
  virtual Site output_site(const Architecture& architecture, Index layer) const {
    return site(architecture, layer);
  }
  /// By default the site's columns are the units, and nothing is copied.
  virtual Encoder encoder(const FoldedModel& model, Index layer) const;

  /// The direction in the residual stream that each unit reads, and that it writes: [units,
  /// d_model]. They throw for a space of lengths.
  virtual Matrix inputs(const FoldedModel& model, Index layer) const = 0;
  virtual Matrix outputs(const FoldedModel& model, Index layer) const = 0;

  /// One unit's row of each, in float32.
  virtual Matrix input_of(const FoldedModel& model, const Unit& unit) const;
  virtual Matrix output_of(const FoldedModel& model, const Unit& unit) const;

  /// From a gradient at the output site to that of each unit's activation, [positions, units]. By
  /// default it is taken along the units' outputs, which suits a site in the residual stream's
  /// basis.
  virtual Encoder gradient_encoder(const FoldedModel& model, Index layer) const;
  /// One row: the gradient at the site of the unit's activation, where that is not zero. By default
  /// its input.
  virtual Matrix site_gradient(const FoldedModel& model, const Unit& unit) const;

  /// By default a unit is changed by adding its output direction to the site, times the change in
  /// its activation. A space whose site is not in the residual stream's basis must override this.
  virtual Handle handle(const FoldedModel& model, const Unit& unit) const;

  bool is_in(const Architecture& architecture) const;
  bool has(const Unit& unit, const Architecture& architecture) const;
  /// Throws, saying what it needs, unless it is in the model.
  void require_in(const Architecture& architecture) const;

 protected:
  /// Changes the unit by adding `direction`, one row in the site's basis, times the change.
  Handle handle_along(const FoldedModel& model, const Unit& unit, const Matrix& direction) const;

 private:
  SpaceTraits traits_;
};

}  // namespace residua
