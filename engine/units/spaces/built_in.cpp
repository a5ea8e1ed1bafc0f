#include "engine/units/spaces/built_in.h"

#include "engine/compute/parallel.h"
#include "engine/core/error.h"
#include "engine/model/folding.h"
#include "engine/units/spaces/neuron_mixtures.h"

namespace residua {
namespace {

class Neurons : public UnitSpace {
 public:
  using UnitSpace::UnitSpace;

  Index size(const Architecture& a) const override { return a.mlp == MlpKind::None ? 0 : a.d_mlp; }
  bool is_signed(const Architecture& a) const override { return a.mlp == MlpKind::Gated; }
  Site site(const Architecture& a, Index layer) const override { return neuron_site(a, layer); }
  Matrix inputs(const FoldedModel& model, Index layer) const override {
    return model.neuron_inputs(layer);
  }
  Matrix outputs(const FoldedModel& model, Index layer) const override {
    return model.neuron_outputs(layer);
  }
  Encoder gradient_encoder(const FoldedModel& model, Index layer) const override {
    return encoder(model, layer);
  }
  Matrix site_gradient(const FoldedModel& model, const Unit& unit) const override {
    std::vector<float> row(model.architecture().d_mlp);
    row.at(unit.index) = 1;
    Backend& backend = *model.model().backend;
    return Matrix::of(backend, backend.upload(row, std::ssize(row)));
  }
  Handle handle(const FoldedModel& model, const Unit& unit) const override {
    return Handle::on_columns(*model.model().backend, site(model.architecture(), unit.layer),
                              unit.index, 1);
  }
};

class NeuronsAfterLn : public Neurons {
 public:
  using Neurons::Neurons;

  Index size(const Architecture& a) const override { return a.mlp_norm ? Neurons::size(a) : 0; }
  Site site(const Architecture&, Index layer) const override { return {SiteKind::MlpPost, layer}; }
};

// A head's activation is the length of what it writes.
class Heads : public UnitSpace {
 public:
  using UnitSpace::UnitSpace;

  Index size(const Architecture& a) const override { return a.n_heads; }
  Site site(const Architecture&, Index layer) const override { return {SiteKind::Z, layer}; }
  Matrix inputs(const FoldedModel&, Index) const override { throw no_direction(); }
  Matrix outputs(const FoldedModel&, Index) const override { throw no_direction(); }

  // |z W_O| is |z R| for a square R, so the outputs are never made.
  Encoder encoder(const FoldedModel& model, Index layer) const override {
    const Architecture& a = model.architecture();
    Backend& backend = *model.model().backend;
    std::vector<Matrix> each(a.n_heads);
    parallel_for(a.n_heads, backend.threads(), [&](Index head) {
      const Matrix output = model.ov({layer, head}).right;
      each[head] =
          Matrix::of(backend, gram_root((output.transposed() * output).small()).transposed());
    });
    return [&backend, &a, constant = constant_of(model, layer),
            roots = side_by_side(each)](const Matrix& z) {
      const Matrix own = z - constant;
      const Tensor turned = backend.tensor(z.rows, z.cols);
      backend.run(ops::Product{.a = own.col_range(0, a.d_head),
                               .b = roots.col_range(0, a.d_head),
                               .out = turned.col_range(0, a.d_head),
                               .batch = a.n_heads,
                               .a_step = a.d_head,
                               .b_step = a.d_head,
                               .out_step = a.d_head});
      const Tensor lengths = backend.tensor(z.rows, a.n_heads);
      backend.run(ops::BlockNorms{turned, lengths});
      return Matrix::of(backend, lengths);
    };
  }

  Handle handle(const FoldedModel& model, const Unit& unit) const override {
    const Architecture& a = model.architecture();
    Handle made = Handle::on_columns(*model.model().backend, site(a, unit.layer),
                                     unit.index * a.d_head, a.d_head);
    made.zero = made.read(constant_of(model, unit.layer));
    return made;
  }

 private:
  // The part of z that folding gives to the biases, and not to any head.
  static Matrix constant_of(const FoldedModel& model, Index layer) {
    const Architecture& a = model.architecture();
    Backend& backend = *model.model().backend;
    return Matrix::of(backend, model.folded() ? mixed_constant(model.model(), layer)
                                              : backend.zeros(1, a.n_heads * a.d_head));
  }

  static Error no_direction() {
    return {"A head reads and writes many directions, and has no logit weights of its own",
            "See its skip-trigrams"};
  }
};

}  // namespace

std::vector<std::unique_ptr<const UnitSpace>> built_in_spaces() {
  std::vector<std::unique_ptr<const UnitSpace>> all;
  all.push_back(std::make_unique<Neurons>(SpaceTraits{.key = kNeuronSpace,
                                                      .label = "Neurons",
                                                      .noun = "neuron",
                                                      .needs = "MLPs",
                                                      .scanned_by_default = true}));
  all.push_back(std::make_unique<NeuronsAfterLn>(SpaceTraits{.key = kAfterLnSpace,
                                                             .label = "After the LN",
                                                             .noun = "neuron",
                                                             .qualifier = " after the LN",
                                                             .needs = "LayerNorm in its MLPs",
                                                             .base = kNeuronSpace,
                                                             .base_label = "Before the LN",
                                                             .scanned_by_default = true}));
  all.push_back(std::make_unique<Heads>(SpaceTraits{.key = kHeadSpace,
                                                    .label = "Heads",
                                                    .noun = "head",
                                                    .needs = "layers",
                                                    .is_length = true,
                                                    .scanned_by_default = true}));
  all.push_back(negative_poles());
  all.push_back(random_directions());
  return all;
}

}  // namespace residua
