#include "engine/model/tape.h"

#include <set>

#include "engine/model/forward.h"
#include "engine/model/workload.h"

namespace residua {
namespace {

std::set<Site> sites_on_tape(const Architecture& a) {
  using enum SiteKind;
  std::vector kinds{ResidPre,     ResidMid,          MlpPre,       MlpPreLinear,     UnembedIn,
                    Ln1PostScale, Ln1PostNormalized, Ln2PostScale, Ln2PostNormalized};
  if (a.qk_norm) kinds.insert(kinds.end(), {Q, K});
  // SoLU is made again, so that the forward pass can fuse it with its norm.
  if (a.activation != Activation::Solu) kinds.push_back(MlpMid);
  if (a.n_layers == 0) kinds.insert(kinds.end(), {Embed, PosEmbed});
  std::set<Site> sites;
  for (const Site site : all_sites(a)) {
    if (std::ranges::count(kinds, site.kind) > 0 || site == Site{ResidPost, a.n_layers - 1})
      sites.insert(site);
  }
  return sites;
}

}  // namespace

Tape::Tape(const Model& model, std::span<const RowPlan> plans, const std::vector<Site>& also,
           const Task& task, BatchPlan together)
    : model_(&model) {
  for (const RowPlan& plan : plans) {
    expect(!plan.start_residual && plan.head_edits.empty(),
           "a tape's rows run from the embedding, with no head edited");
    expect(plan.final_positions == 0 ||
               (plan.keep.empty() && plan.edits.empty() && model.architecture.n_layers > 0),
           "a tape's narrow rows keep and edit nothing");
    const Index end = size() + std::ssize(plan.ids);
    for (Index i = plan.final_positions > 0 ? std::max(end - plan.final_positions, size()) : size();
         i < end; ++i)
      narrow_.push_back(static_cast<std::int32_t>(i));
    rows_.push_back({size(), std::ssize(plan.ids), plan.prefix});
    ids_.insert(ids_.end(), plan.ids.begin(), plan.ids.end());
    for (Index i = 0; i < std::ssize(plan.ids); ++i)
      positions_.push_back(static_cast<std::int32_t>(plan.first_position() + i));
  }
  std::set<Site> sites = sites_on_tape(model.architecture);
  sites.insert(also.begin(), also.end());
  for (const Site site : sites)
    together.keep.push_back(
        {site, [&, site](const ConstMatrixRef& x) { sites_[site] = model.backend->clone(x); }});
  together.heads = [this](Index, const BatchPlan::MakeHeads& usual) {
    return heads_.emplace_back(usual());
  };
  forward(model, plans, task, together);
}

std::vector<Site> Tape::sites_for_weights(const Architecture& a) {
  std::vector<Site> sites = all_sites(a);
  std::erase_if(sites, [&](Site site) {
    return site.kind != SiteKind::Z && site.kind != SiteKind::MlpPost &&
           (site.kind != SiteKind::PosEmbed || a.positions != Positions::Shortformer);
  });
  return sites;
}

Index Tape::bytes_for(const Architecture& a, Index tokens) {
  Index values = a.n_layers * (a.n_heads + 2 * a.n_kv_heads) * a.d_head;
  for (const Site site : sites_on_tape(a)) {
    Index width = 1;
    for (const Index side : site_shape(a, site, 1)) width *= side;
    values += width;
  }
  return 4 * tokens * values + 2 * pass_bytes(a, tokens);
}

Tensor Tape::operator[](Site site) const { return with_copies(sites_.at(site)); }

AttentionInputs Tape::heads(Index layer) const {
  const AttentionInputs& own = heads_.at(layer);
  return {with_copies(own.q), with_copies(own.k), with_copies(own.v)};
}

Tensor Tape::stream(Index layer) const {
  const Architecture& a = model_->architecture;
  if (layer < a.n_layers) return (*this)[{SiteKind::ResidPre, layer}];
  if (layer > 0) return (*this)[{SiteKind::ResidPost, layer - 1}];
  Tensor sum = model_->backend->clone((*this)[{SiteKind::Embed}]);
  if (a.positions == Positions::Learned)
    model_->backend->run(ops::Combine{(*this)[{SiteKind::PosEmbed}], sum, 1, true});
  return sum;
}

Tensor Tape::mlp_stream(Index layer) const {
  const Architecture& a = model_->architecture;
  if (!a.parallel) return (*this)[{SiteKind::ResidMid, layer}];
  return layer + 1 < a.n_layers ? stream(layer) : narrowed(stream(layer));
}

Tensor Tape::narrowed(const Tensor& x) const {
  if (!x || x.rows == std::ssize(narrow_)) return x;
  Tensor out = model_->backend->tensor(std::ssize(narrow_), x.cols);
  model_->backend->run(ops::Gather{x, narrow_, out});
  return out;
}

Tensor Tape::widened(const Tensor& x) const {
  if (!x || x.rows == size()) return x;
  Tensor out = model_->backend->tensor(size(), x.cols);
  model_->backend->run(ops::Scatter{x, narrow_, out});
  return out;
}

Tape Tape::repeated(Index copies) const {
  Tape all = *this;
  all.copies_ *= copies;
  for (Index copy = 1; copy < copies; ++copy) {
    for (const Row& row : rows_)
      all.rows_.push_back({copy * size() + row.offset, row.length, row.prefix});
    for (const std::int32_t row : narrow_)
      all.narrow_.push_back(static_cast<std::int32_t>(copy * size() + row));
    all.ids_.insert(all.ids_.end(), ids_.begin(), ids_.end());
    all.positions_.insert(all.positions_.end(), positions_.begin(), positions_.end());
  }
  return all;
}

Tensor Tape::with_copies(const Tensor& x) const {
  if (copies_ == 1) return x;
  Tensor all = model_->backend->tensor(copies_ * x.rows, x.cols);
  for (Index copy = 0; copy < copies_; ++copy)
    model_->backend->run(ops::Combine{x, all.row_range(copy * x.rows, x.rows)});
  return all;
}

}  // namespace residua
