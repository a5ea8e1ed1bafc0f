#include "engine/paths/tasks/attribution_patching.h"

#include <numeric>

#include "engine/model/backward.h"

namespace residua {
namespace {

// All that a sweep's cells change, but for the inputs of heads.
std::vector<Site> patched_sites(const Architecture& a) {
  using enum SiteKind;
  std::vector<Site> sites = all_sites(a);
  std::erase_if(sites, [&](Site site) {
    return std::ranges::count(std::array{ResidPre, Z, AttnOut, Ln2Normalized, MlpOut}, site.kind) ==
               0 &&
           site != Site{ResidPost, a.n_layers - 1};
  });
  return sites;
}

Tape tape_of(const RowCells& sequences, const Task& task) {
  std::vector<RowPlan> plans;
  for (const auto& each : sequences) plans.push_back({.ids = each->base().prompt.ids});
  const Model& model = *sequences.front()->base().model;
  return {model, plans, patched_sites(model.architecture), task};
}

}  // namespace

RowGradients::RowGradients(const RowRuns& row, const RowCells& sequences, const Task& task)
    : sequences_(sequences),
      backend_(*sequences.front()->base().model->backend),
      tape_(tape_of(sequences, task)) {
  const Matrix all = Matrix::of(backend_, tape_[{SiteKind::UnembedIn}]);
  const auto read = [&](const auto& x, std::size_t n) {
    const Span span = row.sequences[n].read;
    return x.row_range(tape_.rows()[n].offset + span.first, span.count);
  };
  std::vector<Matrix> finals;
  finals.reserve(sequences.size());
  for (std::size_t n = 0; n < sequences.size(); ++n) finals.push_back(read(all, n));
  metric_ = row.scorer.score(finals).front().value;
  const std::vector<Tensor> gradients = row.scorer.gradient(finals);
  const Tensor d_finals = backend_.zeros(all.rows, all.cols);
  for (std::size_t n = 0; n < sequences.size(); ++n)
    backend_.run(ops::Combine{gradients[n], read(d_finals, n)});
  go_back(d_finals, task);
}

void RowGradients::go_back(const Tensor& d_finals, const Task& task) {
  BackwardPlan plan{.seeds = {{{SiteKind::UnembedIn}, d_finals}}};
  for (const Site site : patched_sites(tape_.model().architecture))
    plan.wanted.push_back(
        {site, [this, site](const ConstMatrixRef& d) { d_sites_[site] = backend_.clone(d); }});
  plan.on_heads = [this](Index layer, const AttentionInputs& d) {
    d_heads_[layer] = {backend_.clone(d.q), backend_.clone(d.k), backend_.clone(d.v)};
  };
  if (const std::vector<Component> receivers = sequences_.front()->receivers();
      !receivers.empty()) {
    if (sequences_.front()->replaces_streams()) plan.stopped_readers = receivers;
    plan.on_reader = [this, receivers](const Component& reader, const ConstMatrixRef& d) {
      if (std::ranges::count(receivers, reader) > 0)
        d_receivers_[reader.name()] = backend_.clone(d);
    };
  }
  backward(tape_, plan, task);
}

std::vector<RowGradients::Term> RowGradients::terms_of(const RowPlan& plan,
                                                       const Tape::Row& row) const {
  const Architecture& a = tape_.model().architecture;
  const auto own = [&](const MatrixRef& x) {
    return x.row_range(row.offset + plan.first_position(), std::ssize(plan.ids));
  };
  std::vector<Term> terms;
  const auto add_term = [&](const Tensor& after, const MatrixRef& before, const MatrixRef& d) {
    backend_.run(ops::Combine{before, after, -1, true});
    terms.emplace_back(after, d);
  };
  // An edit may use what the plan has taken from the run on the way.
  for (const Keep& keep : plan.keep) keep.reduce(own(tape_[keep.site]));
  for (const Edit& edit : plan.edits) {
    const Tensor x = backend_.clone(own(tape_[edit.site]));
    edit.apply(backend_, x);
    add_term(x, own(tape_[edit.site]), own(d_sites_.at(edit.site)));
  }
  for (const HeadEdit& edit : plan.head_edits) {
    const auto [layer, head] = edit.head;
    const Tensor values = backend_.clone(edit.values);
    if (edit.mode == HeadEdit::Mode::AddToStream) {
      terms.emplace_back(values,
                         own(d_receivers_.at(Component::of_input(edit.head, edit.input).name())));
    } else {
      add_term(values, own(tape_.heads(layer).of(edit.input, head, a.d_head)),
               own(d_heads_.at(layer).of(edit.input, head, a.d_head)));
    }
  }
  if (const Site last{SiteKind::ResidPost, a.n_layers - 1}; plan.start_layer == a.n_layers)
    add_term(backend_.clone(plan.start_residual), own(tape_[last]), own(d_sites_.at(last)));
  return terms;
}

std::vector<float> RowGradients::estimate(std::span<const Index> cells) const {
  std::vector<float> values(cells.size(), metric_);
  for (std::size_t n = 0; n < sequences_.size(); ++n) {
    const Tape::Row& row = tape_.rows()[n];
    const std::vector<Rerun> reruns = sequences_[n]->make(cells);
    // A column for each cell, and a row for each position.
    const Tensor sums = backend_.zeros(row.length, std::ssize(cells));
    for (Index i = 0; i < sums.cols; ++i) {
      if (!reruns[i].is_defined) values[i] = NAN;
      if (reruns[i].plan.ids.empty()) continue;
      for (const auto& [change, d] : terms_of(reruns[i].plan, row)) {
        const Tensor products = backend_.tensor(d.rows, 1);
        backend_.run(ops::BlockProducts{change, d, products});
        backend_.run(ops::Combine{products, sums.block(0, i, d.rows, 1), 1, true});
      }
    }
    const std::vector<float> all = backend_.download(sums);
    for (std::size_t i = 0; i < all.size(); ++i) values[i % cells.size()] += all[i];
  }
  return values;
}

}  // namespace residua
