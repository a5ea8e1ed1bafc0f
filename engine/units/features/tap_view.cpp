#include "engine/units/features/tap_view.h"

#include "engine/core/error.h"
#include "engine/model/folding.h"
#include "engine/model/head_reader.h"

namespace residua {
namespace {

// The sum over a layer's heads of their columns of `rows`, each times its own matrix.
template <class OfHead>
Matrix summed_over_heads(const Matrix& rows, Index layer, const Architecture& a, OfHead of_head) {
  const Index count = rows.cols / a.d_head;
  Matrix sum;
  for (Index i = 0; i < count; ++i) {
    const Matrix own = rows.col_range(i * a.d_head, a.d_head) *
                       of_head(HeadId{layer, i * (a.n_heads / count)}).transposed();
    sum = sum ? sum + own : own;
  }
  return sum;
}

}  // namespace

const Norm& TapView::norm() const {
  const LayerWeights& w = model_->weights.layers[tap_.site.layer];
  return tap_.site.kind == SiteKind::Ln1Normalized ? w.ln1 : w.ln2;
}

Matrix TapView::own_columns(const Matrix& rows) const {
  const Index width = model_->architecture.d_head;
  return tap_.head ? rows.col_range(*tap_.head * width, width) : rows;
}

Matrix TapView::widened(const Matrix& rows) const {
  if (!tap_.head) return rows;
  Backend& backend = *model_->backend;
  const Tensor all = backend.zeros(rows.rows, Tap{tap_.site}.width(model_->architecture));
  backend.run(ops::Combine{rows, all.col_range(*tap_.head * rows.cols, rows.cols)});
  return Matrix::of(backend, all);
}

Matrix TapView::over_gain(const Matrix& rows) const {
  if (!tap_.with_gain || !norm().gain) return rows;
  Backend& backend = *model_->backend;
  std::vector<float> inverses = backend.download(norm().gain);
  for (float& each : inverses) each = each != 0 ? 1 / each : 0;
  return rows.scaled_by(backend.upload(inverses, rows.cols));
}

Matrix TapView::read(const ConstMatrixRef& site_rows) const {
  Backend& backend = *model_->backend;
  Matrix x = Matrix::of(backend, Weight{site_rows});
  if (tap_.with_gain) {
    const Tensor out = backend.tensor(x.rows, x.cols);
    backend.run(ops::Normalize{x, out, NormKind::None, 0, norm().gain, norm().bias});
    x = Matrix::of(backend, out);
  }
  if (tap_.value_bias == Tap::ValueBias::RemovedWithNormBias) {
    x = x - Matrix::of(backend, mixed_constant(*model_, tap_.site.layer));
  } else if (tap_.value_bias == Tap::ValueBias::Removed) {
    if (const Weight& bias = model_->weights.layers[tap_.site.layer].v.bias)
      x = x - Matrix::of(backend, ungrouped(*model_, {.v = backend.clone(bias)}).v);
  }
  return own_columns(tap_.centred ? x.centred() : x);
}

Matrix TapView::change_at_site(const Matrix& changes) const { return widened(over_gain(changes)); }

Matrix TapView::gradient_from_site(const Matrix& gradients) const {
  return over_gain(own_columns(gradients));
}

Matrix TapView::gradient_at_site(const Matrix& gradients) const {
  if (tap_.with_gain) return gradients.scaled_by(norm().gain);
  return widened(tap_.centred ? gradients.centred() : gradients);
}

Matrix written_from(Site site, const Matrix& directions, const FoldedModel& model) {
  const Architecture& a = model.architecture();
  if (is_in_stream_basis(site.kind) || is_normalized_stream(site.kind))
    return model.folded() && centres_writes(a) ? directions.centred() : directions;
  if (site == neuron_site(a, site.layer)) return directions * model.neuron_outputs(site.layer);
  if (site.kind == SiteKind::MlpPost) {
    const Weight& matrix = model.model().weights.layers[site.layer].mlp_out.matrix;
    return written_from({SiteKind::MlpOut}, directions * Matrix::of(*directions.backend, matrix),
                        model);
  }
  if (site.kind == SiteKind::Z)
    return summed_over_heads(directions, site.layer, a,
                             [&](HeadId id) { return model.ov(id).right; });
  throw Error("A feature of " + site.name() + " writes no one direction to the residual stream",
              "Ablate it to see what it does");
}

Matrix read_into(Site site, const Matrix& gradients, const FoldedModel& model) {
  using enum SiteKind;
  const Architecture& a = model.architecture();
  if (is_in_stream_basis(site.kind) || is_normalized_stream(site.kind)) return gradients;
  if (site.kind == MlpPre || site.kind == MlpMid || site.kind == MlpPost)
    return gradients * model.neuron_inputs(site.layer);
  if (site.kind == Z || site.kind == V)
    return summed_over_heads(gradients, site.layer, a,
                             [&](HeadId id) { return model.ov(id).left; });
  throw Error("A feature of " + site.name() + " reads no one direction of the residual stream",
              "Scan it to see what it responds to");
}

}  // namespace residua
