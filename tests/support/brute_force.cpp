#include "tests/support/brute_force.h"

#include <QTest>

#include "engine/model/forward.h"
#include "tests/support/fixtures.h"

namespace residua::test {

using enum SiteKind;

BruteForce::BruteForce(const Model& model, std::vector<TokenId> ids)
    : model_(model), a_(model.architecture), ids_(std::move(ids)) {
  RowPlan plan{.ids = ids_};
  for (const Site site : all_sites(a_)) plan.keep.push_back({site});
  original_ = forward(model, plan);
}

Matrix BruteForce::original(SiteKind kind, Index layer) const {
  return Matrix::of(*model_.backend, original_.sites.at({kind, layer}));
}

Matrix BruteForce::run(const Edits& edits, SiteKind kind, Index layer) const {
  const RowPlan plan{.ids = ids_, .edits = edits, .keep = {{{kind, layer}}}};
  return Matrix::of(*model_.backend, forward(model_, plan).sites.at({kind, layer}));
}

float BruteForce::loss(const Edits& edits) const {
  return mean_loss(
      forward(model_, RowPlan{.ids = ids_, .edits = edits, .losses = true}).token_losses);
}

Matrix BruteForce::zeros(Index rows, Index cols) const {
  return Matrix::of(*model_.backend, model_.backend->zeros(rows, cols));
}

Edit BruteForce::replace(SiteKind kind, Index layer, const Matrix& values, Index row,
                         Index col) const {
  return {{kind, layer}, Edit::Mode::Replace, held_.emplace_back(values), row, col};
}

BruteForce::Edits BruteForce::frozen(std::initializer_list<SiteKind> kinds,
                                     Index except_layer) const {
  Edits edits;
  for (const auto& [site, values] : original_.sites) {
    if (std::ranges::count(kinds, site.kind) > 0 && site.layer != except_layer)
      edits.push_back({site, Edit::Mode::Replace, values});
  }
  return edits;
}

BruteForce::Edits BruteForce::frozen_scales() const {
  return frozen({Ln1Scale, QNormScale, KNormScale, Ln1PostScale, Ln2Scale, FinalScale});
}

Matrix BruteForce::constant_values(Index layer) const {
  const SiteKind input = a_.norm == NormKind::None ? ResidPre : Ln1Normalized;
  return run({replace(input, layer, zeros(std::ssize(ids_), a_.d_model))}, V, layer);
}

Edit BruteForce::only_head(HeadId head, const Edits& edits) const {
  const Index col = head.head * a_.d_head;
  return replace(Z, head.layer, run(edits, Z, head.layer).col_range(col, a_.d_head), 0, col);
}

BruteForce::Edits BruteForce::without(const Component& component) const {
  const Matrix nothing = zeros(std::ssize(ids_), a_.d_model);
  const Edit gone =
      component.is_head()
          ? only_head(component.head(),
                      {replace(V, component.layer, constant_values(component.layer))})
      : component.kind == Component::Kind::Mlp
          ? replace(MlpOut, component.layer, nothing)
          : replace(component.kind == Component::Kind::Embed ? Embed : PosEmbed, 0, nothing);
  return frozen_scales() + frozen({Z, MlpOut}) + Edits{gone};
}

Matrix BruteForce::output(HeadId head) const {
  return original(AttnOut, head.layer) - run(without(Component::of(head)), AttnOut, head.layer);
}

SiteKind BruteForce::site_of(HeadInput input, const Architecture& a) {
  const bool rotary = a.positions == Positions::Rotary;
  return input == HeadInput::V   ? V
         : input == HeadInput::Q ? (rotary ? RotQ : Q)
                                 : (rotary ? RotK : K);
}

BruteForce::Edits BruteForce::reading(Index layer, HeadInput input, const Matrix& added) const {
  const SiteKind site = site_of(input, a_);
  return {replace(site, layer,
                  run({replace(ResidPre, layer, original(ResidPre, layer) + added)}, site, layer))};
}

BruteForce::Edits operator+(BruteForce::Edits first, const BruteForce::Edits& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::shared_ptr<const Model> without_biases(const Model& model) {
  auto bare = std::make_shared<Model>(model);
  Weights& w = bare->weights;
  w.ln_final.bias = w.unembed.bias = {};
  for (LayerWeights& l : w.layers) {
    for (Linear* map : {&l.q, &l.k, &l.v, &l.o, &l.mlp_in, &l.mlp_gate, &l.mlp_out}) map->bias = {};
    for (Norm* norm : {&l.ln1, &l.ln1_post, &l.ln2, &l.ln2_post, &l.mlp_ln}) norm->bias = {};
    l.gated_bias = {};
  }
  return bare;
}

void add_model_rows() {
  QTest::addColumn<QString>("folder");
  for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(fixture("models")), {}))
    QTest::newRow(folder.filename().c_str()) << folder.c_str();
}

}  // namespace residua::test
