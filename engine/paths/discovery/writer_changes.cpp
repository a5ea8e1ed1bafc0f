#include "engine/paths/discovery/writer_changes.h"

namespace residua {

WriterChanges::WriterChanges(const Model& model, const EdgeSpace& space, Index tokens)
    : model_(model),
      space_(space),
      changes_(model.backend->tensor(std::ssize(space.writers()),
                                     tokens * model.architecture.d_model)) {}

std::vector<Site> WriterChanges::sites(const Architecture& a) {
  std::vector<Site> all = all_sites(a);
  std::erase_if(all, [](Site site) {
    using enum SiteKind;
    return std::ranges::count(std::array{Embed, Z, Ln1PostScale, MlpOut, UnembedIn}, site.kind) ==
           0;
  });
  return all;
}

std::vector<Keep> WriterChanges::keeps(const Model& model, WrittenSites& kept,
                                       const std::function<void(Site)>& then) {
  std::vector<Keep> all;
  for (const Site site : sites(model.architecture)) {
    all.push_back({site, [&model, &kept, site, then](const ConstMatrixRef& x) {
                     kept[site] = model.backend->clone(x);
                     if (then) then(site);
                   }});
  }
  return all;
}

MatrixRef WriterChanges::outputs(const Component& writer, Index count) const {
  return changes_.row_range(space_.writer_number(writer), count)
      .reshaped(model_.architecture.d_model);
}

void WriterChanges::write_heads(Index layer, const ConstMatrixRef& z, const MatrixRef& out) const {
  const Architecture& a = model_.architecture;
  const Weight& matrix = model_.weights.layers[layer].o.matrix;
  model_.backend->run(ops::Product{.a = z.col_range(0, a.d_head),
                                   .b = matrix.row_range(0, a.d_head),
                                   .out = out.row_range(0, z.rows),
                                   .batch = a.n_heads,
                                   .a_step = a.d_head,
                                   .b_step = a.d_head * matrix.row_stride,
                                   .out_step = z.rows * a.d_model});
}

// The heads share the output's bias equally, since the norm's scale changes that too.
void WriterChanges::write_normalized_heads(Index layer, const WrittenSites& run,
                                           const MatrixRef& out) const {
  const Architecture& a = model_.architecture;
  const LayerWeights& w = model_.weights.layers[layer];
  const Tensor& scale = run.at({SiteKind::Ln1PostScale, layer});
  write_heads(layer, run.at({SiteKind::Z, layer}), out);
  if (w.o.bias)
    model_.backend->run(
        ops::Combine{w.o.bias.repeated(out.rows), out, 1 / static_cast<float>(a.n_heads), true});
  for (Index head = 0; head < a.n_heads; ++head) {
    const MatrixRef own = out.row_range(head * scale.rows, scale.rows);
    model_.backend->run(
        ops::Normalize{own, own, a.output_norm, 0, w.ln1_post.gain, {}, scale, true});
  }
}

void WriterChanges::update(Site site, const WrittenSites& run, const WrittenSites& base) {
  const Architecture& a = model_.architecture;
  Backend& backend = *model_.backend;
  const auto subtract_into = [&](const MatrixRef& out) {
    backend.run(ops::Combine{run.at(site), out});
    backend.run(ops::Combine{base.at(site), out, -1, true});
  };
  const MatrixRef heads = outputs(Component::of({site.layer, 0}), a.n_heads);
  if (site.kind == SiteKind::Embed) subtract_into(outputs({}));
  if (site.kind == SiteKind::MlpOut) subtract_into(outputs({Component::Kind::Mlp, site.layer}));
  if (site.kind == SiteKind::Z && !a.has_output_norms()) {
    const Tensor z = backend.tensor(run.at(site).rows, run.at(site).cols);
    subtract_into(z);
    write_heads(site.layer, z, heads);
  }
  if (site.kind == SiteKind::Ln1PostScale) {
    const Tensor before = backend.tensor(heads.rows, heads.cols);
    write_normalized_heads(site.layer, run, heads);
    write_normalized_heads(site.layer, base, before);
    backend.run(ops::Combine{before, heads, -1, true});
  }
}

}  // namespace residua
