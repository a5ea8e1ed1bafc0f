#include "engine/paths/tasks/patch_cells.h"

#include <algorithm>

namespace residua {

PatchedSequence::PatchedSequence(const PatchRequest& request, const PatchGrid& grid,
                                 const FoldedModel& weights, const PromptPair& pair,
                                 const SequenceRuns& runs)
    : request_(request),
      grid_(grid),
      pair_(pair),
      a_(weights.architecture()),
      base_(weights, request.direction == PatchDirection::Noise ? *runs.clean : *runs.corrupt),
      donor_(weights, request.direction == PatchDirection::Noise ? *runs.corrupt : *runs.clean) {
  const Index first = first_difference(pair);
  const Index length = runs.clean->length();
  if (request.at.empty()) patched_ = {{first, length - first}};
  for (const Index position : request.at.in(pair.positions, pair.length())) {
    if (position >= first) patched_.push_back({position});
  }
  changed_.first = patched_.empty() ? length - 1 : patched_.front().first;
  changed_.count = length - changed_.first;
}

std::vector<Rerun> ActivationCells::make(std::span<const Index> cells) const {
  std::vector<Rerun> reruns;
  for (const Index cell : cells) reruns.push_back(rerun(cell));
  return reruns;
}

Rerun ActivationCells::rerun(Index cell) const {
  using enum PatchSite;
  const PatchSite site = request_.site;
  const Component target =
      grid_.component_at(cell, site, a_.n_heads).value_or(Component{.layer = cell / grid_.cols});
  const Index layer = target.layer;
  std::vector<Span> spans = patched_;
  if (is_by_position(site)) {
    const Index col = cell % grid_.cols;
    const Index position = grid_.positions.empty() ? col : pair_.position(grid_.positions[col]);
    const bool same_token = pair_.clean.ids[position] == pair_.corrupt.ids[position];
    if (position < first_difference(pair_) || (site == Resid && layer == 0 && same_token))
      return {};
    spans = {{position}};
  }
  if (spans.empty()) return {};

  const Span own{spans.front().first, base().length() - spans.front().first};
  Rerun made = rerun_from(base_, layer, own.first);
  const auto replace_input = [&](HeadInput input) {
    const auto of = [&](const Trace& run) {
      return run.run().attention[layer].of(input, target.index, a_.d_head);
    };
    Backend& backend = *base_.model().backend;
    const Tensor values = backend.clone(of(base_).row_range(own.first, own.count));
    for (const Span span : spans)
      backend.run(ops::Combine{of(donor_).row_range(span.first, span.count),
                               values.row_range(span.first - own.first, span.count)});
    made.plan.head_edits.push_back({target.head(), input, HeadEdit::Mode::Replace,
                                    made.held.emplace_back(Matrix::of(backend, values))});
  };
  if (site == Q || site == Pattern) replace_input(HeadInput::Q);
  if (site == K || site == Pattern) replace_input(HeadInput::K);
  if (site == V) replace_input(HeadInput::V);
  if (!made.plan.head_edits.empty()) return made;

  const SiteKind kind = site == Resid      ? SiteKind::ResidPre
                        : site == AttnOut  ? SiteKind::AttnOut
                        : target.is_head() ? SiteKind::Z
                                           : SiteKind::MlpOut;
  const Index col = target.is_head() ? target.index * a_.d_head : 0;
  for (const Span span : spans) {
    const Matrix whole =
        site == Resid ? donor_.residual(layer, span) : donor_.site({kind, layer}, span);
    made.held.push_back(target.is_head() ? whole.col_range(col, a_.d_head) : whole);
    made.plan.edits.push_back(
        {{kind, layer}, Edit::Mode::Replace, made.held.back(), span.first - own.first, col});
  }
  return made;
}

}  // namespace residua
