#include "engine/units/spaces/neuron_mixtures.h"

#include "engine/core/random.h"

namespace residua {
namespace {

constexpr Index kMostDirections = 512;

class NeuronMixtures : public UnitSpace {
 public:
  using UnitSpace::UnitSpace;

  Site site(const Architecture& a, Index layer) const override { return neuron_site(a, layer); }
  Matrix inputs(const FoldedModel& model, Index layer) const override {
    return mixed_rows(model, layer, model.neuron_inputs(layer));
  }
  Matrix outputs(const FoldedModel& model, Index layer) const override {
    return mixed_rows(model, layer, model.neuron_outputs(layer));
  }
  Encoder gradient_encoder(const FoldedModel& model, Index layer) const override {
    return encoder(model, layer);
  }
  Matrix site_gradient(const FoldedModel& model, const Unit& unit) const override {
    return direction_of(model, unit);
  }
  Handle handle(const FoldedModel& model, const Unit& unit) const override {
    return handle_along(model, unit, direction_of(model, unit));
  }

 private:
  /// From a row for each neuron to a row for each unit.
  virtual Matrix mixed_rows(const FoldedModel& model, Index layer, const Matrix& rows) const = 0;
  /// One row, with an entry for each neuron.
  virtual Matrix direction_of(const FoldedModel& model, const Unit& unit) const = 0;
};

class NegativePoles final : public NeuronMixtures {
 public:
  using NeuronMixtures::NeuronMixtures;

  Index size(const Architecture& a) const override { return a.mlp == MlpKind::Gated ? a.d_mlp : 0; }
  bool is_signed(const Architecture&) const override { return true; }
  Encoder encoder(const FoldedModel&, Index) const override { return negated; }

 private:
  static Matrix negated(const Matrix& x) {
    const Tensor out = x.backend->tensor(x.rows, x.cols);
    x.backend->run(ops::Combine{x, out, -1});
    return Matrix::of(*x.backend, out);
  }

  Matrix mixed_rows(const FoldedModel&, Index, const Matrix& rows) const override {
    return negated(rows);
  }

  Matrix direction_of(const FoldedModel& model, const Unit& unit) const override {
    std::vector<float> row(model.architecture().d_mlp);
    row.at(unit.index) = -1;
    Backend& backend = *model.model().backend;
    return Matrix::of(backend, backend.upload(row, std::ssize(row)));
  }
};

class RandomDirections final : public NeuronMixtures {
 public:
  using NeuronMixtures::NeuronMixtures;

  Index size(const Architecture& a) const override {
    return a.mlp == MlpKind::None ? 0 : std::min(a.d_mlp, kMostDirections);
  }
  Encoder encoder(const FoldedModel& model, Index layer) const override {
    return [all = directions(model, layer)](const Matrix& x) { return x * all.transposed(); };
  }

 private:
  // One to a row. Indexes and labels refer to them, so the seed and the order must never change.
  Matrix directions(const FoldedModel& model, Index layer) const {
    const Index width = model.architecture().d_mlp;
    std::vector<float> values(size(model.architecture()) * width);
    Random random(layer);
    for (Index first = 0; first < std::ssize(values); first += width) {
      const std::span row = std::span(values).subspan(first, width);
      double squares = 0;
      for (float& value : row) {
        value = random.normal();
        squares += double{value} * value;
      }
      for (float& value : row) value /= static_cast<float>(std::sqrt(squares));
    }
    Backend& backend = *model.model().backend;
    return Matrix::of(backend, backend.upload(values, width));
  }

  Matrix mixed_rows(const FoldedModel& model, Index layer, const Matrix& rows) const override {
    return directions(model, layer) * rows;
  }

  Matrix direction_of(const FoldedModel& model, const Unit& unit) const override {
    return directions(model, unit.layer).row_range(unit.index, 1);
  }
};

}  // namespace

std::unique_ptr<const UnitSpace> negative_poles() {
  return std::make_unique<NegativePoles>(SpaceTraits{.key = kNegativeSpace,
                                                     .label = "Negative poles",
                                                     .noun = "negative pole",
                                                     .needs = "gated MLPs"});
}

std::unique_ptr<const UnitSpace> random_directions() {
  return std::make_unique<RandomDirections>(SpaceTraits{.key = kRandomSpace,
                                                        .label = "Random directions",
                                                        .noun = "random direction",
                                                        .needs = "MLPs"});
}

}  // namespace residua
