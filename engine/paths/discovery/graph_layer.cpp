#include "engine/paths/discovery/graph_layer.h"

#include "engine/units/features/dictionary.h"

namespace residua {
namespace {

bool is_inside_layer_norm(SiteKind kind) {
  return kind == SiteKind::Ln1Normalized || kind == SiteKind::Ln2Normalized;
}

Site scale_site_of(Site normalized) {
  return {normalized.kind == SiteKind::Ln1Normalized ? SiteKind::Ln1Scale : SiteKind::Ln2Scale,
          normalized.layer};
}

bool can_stop_gradients(SiteKind kind) {
  using enum SiteKind;
  constexpr std::array kOthers{Z, AttnOut, MlpPre, MlpPreLinear, MlpMid, MlpPost, MlpOut};
  return is_stream(kind) || std::ranges::count(kOthers, kind) > 0;
}

}  // namespace

std::vector<Site> GraphLayer::sites_for(const UnitSpace& space, const Architecture& a,
                                        Index layer) {
  const Site input = space.site(a, layer);
  const Site output = space.output_site(a, layer);
  for (const Site site : {input, output}) {
    if (can_stop_gradients(site.kind) || (site != output && is_inside_layer_norm(site.kind)))
      continue;
    throw Error("A graph cannot have its nodes at " + site.name(),
                "Use a transcoder, or a dictionary on the residual stream, on attention's output "
                "or in an MLP");
  }
  std::vector sites{input};
  if (output != input) sites.push_back(output);
  if (is_inside_layer_norm(input.kind)) sites.push_back(scale_site_of(input));
  return sites;
}

GraphLayer::GraphLayer(const FoldedModel& model, const UnitSpace& space, Index layer,
                       const Tape& tape)
    : model_(&model), space_(&space), tape_(&tape), layer_(layer) {
  const DictionaryPtr dictionary = dictionary_of(space.traits().key);
  if (!dictionary) return;
  const FeatureLayer own = dictionary->on(model.model(), layer);
  const Tensor input = tape[own.input.site()];
  const FeatureLayer::Reading reading = own.read(input, tape[own.output.site()]);
  features_ = reading.code.features;
  input_scales_ = reading.code.input_scales;
  output_scales_ = reading.code.output_scales;
  error_ = own.output.change_at_site(reading.error());
  if (const Matrix skipped = own.coder->from_skip(reading.input))
    skip_ = own.output.change_at_site(skipped);
}

Matrix GraphLayer::activations() const {
  if (features_) return features_;
  const Tensor site = (*tape_)[space_->site(model_->architecture(), layer_)];
  return space_->encoder(*model_, layer_)(Matrix::of(*model_->model().backend, site));
}

Matrix GraphLayer::unit_gradients(const ConstMatrixRef& d_site) const {
  std::vector<float> scales(output_scales_.empty() ? 0 : d_site.rows);
  for (std::size_t i = 0; i < scales.size(); ++i)
    scales[i] = output_scales_[i % output_scales_.size()];
  return space_->gradient_encoder(
      *model_, layer_)(Matrix::of(*model_->model().backend, Weight{d_site}).rows_times(scales));
}

// A pass cannot start inside a norm, so this goes back through it, with its scale frozen.
std::pair<Site, Matrix> GraphLayer::seed_of(const Unit& unit, Index position) const {
  const Architecture& a = model_->architecture();
  const Site site = space_->site(a, layer_);
  Matrix row = space_->site_gradient(*model_, unit);
  if (!input_scales_.empty()) row = row.rows_times(std::array{1 / input_scales_[position]});
  if (!is_inside_layer_norm(site.kind)) return {site, row};
  const float scale = row.backend->download((*tape_)[scale_site_of(site)])[position];
  const bool reads_entry = site.kind == SiteKind::Ln1Normalized || a.parallel;
  return {{reads_entry ? SiteKind::ResidPre : SiteKind::ResidMid, layer_},
          through_norm(row, {}, a.norm).rows_times(std::array{1 / scale})};
}

}  // namespace residua
