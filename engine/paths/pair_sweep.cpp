#include "engine/paths/pair_sweep.h"

#include <algorithm>
#include <cmath>

#include "engine/model/forward.h"

namespace residua {
namespace {

// Enough for products to run near their best, and few enough for the heatmap to fill in by steps.
constexpr Index kRowsAtOnce = 384;
constexpr Index kLogitsAtOnce = 16 << 20;

}  // namespace

struct PairSweep::Cell {
  RowPlan plan;  // with no ids if the patch changes nothing
  Matrix values;
  bool defined = true;
};

PairSweep::PairSweep(const std::shared_ptr<const Model>& model, const PatchRequest& request,
                     const PromptPair& pair, const Task& task)
    : model_(*model),
      a_(model->architecture),
      request_(request),
      pair_(pair),
      weights_(model, false),
      length_(std::ssize(pair.clean.ids)),
      first_difference_(std::ranges::mismatch(pair.clean.ids, pair.corrupt.ids).in1 -
                        pair.clean.ids.begin()),
      read_{length_ - 1} {
  const std::vector<TokenId>& ids = pair.clean.ids;
  if (request.metric == PatchMetric::Loss) {
    while (ids[read_.first] == pair.corrupt.ids[read_.first]) --read_.first;
    targets_.assign(ids.begin() + read_.first + 1, ids.end());
  }
  if (pair.answer) targets_.push_back(*pair.answer);
  read_.count = std::ssize(targets_);

  std::array wanted{PromptRunRequest{.prompt = pair.clean, .traced = true},
                    PromptRunRequest{.prompt = pair.corrupt, .traced = true}};
  for (Index layer = 0; request.site == PatchSite::AttnOut && layer < a_.n_layers; ++layer)
    wanted[0].sites.push_back({SiteKind::AttnOut, layer});
  std::vector<RowResult> results =
      forward(model_, std::array{plan_of(a_, wanted[0]), plan_of(a_, wanted[1])}, task);
  runs_ = {{std::move(results[0]), model, wanted[0]}, {std::move(results[1]), model, wanted[1]}};
  for (const PromptRun& each : runs_) traces_.emplace_back(weights_, each);
  first_residual_ = traces_[1].residual(0, traces_[1].whole());
  clean_metric_ = metric_of(traces_[0].site({SiteKind::UnembedIn}, read_))[0];
  corrupt_metric_ = metric_of(traces_[1].site({SiteKind::UnembedIn}, read_))[0];
}

std::vector<float> PairSweep::metric_of(const ConstMatrixRef& finals) const {
  Backend& backend = *model_.backend;
  std::vector<float> metrics(finals.rows / read_.count);
  if (request_.metric == PatchMetric::LogitDifference) {
    const std::array answers{*pair_.answer, *pair_.versus};
    const std::vector<float> logits = backend.download(unembed(model_, finals, answers));
    for (Index i = 0; i < finals.rows; ++i) metrics[i] = logits[2 * i] - logits[2 * i + 1];
    return metrics;
  }
  const float factor =
      request_.metric == PatchMetric::Loss ? -1 / static_cast<float>(read_.count) : 1;
  const Index step = std::max<Index>(kLogitsAtOnce / a_.d_vocab_out, 64);
  for (Index first = 0; first < finals.rows; first += step) {
    const Index count = std::min(step, finals.rows - first);
    std::vector<TokenId> targets(count);
    for (Index i = 0; i < count; ++i) targets[i] = targets_[(first + i) % read_.count];
    std::vector<float> log_probs(count);
    backend.run(ops::Predict{unembed(model_, finals.row_range(first, count)), targets, log_probs});
    for (Index i = 0; i < count; ++i) metrics[(first + i) / read_.count] += factor * log_probs[i];
  }
  return metrics;
}

RowPlan PairSweep::row_from(Index layer, Index position) const {
  const Span own{position, length_ - position};
  RowPlan plan{.ids = {pair_.corrupt.ids.begin() + position, pair_.corrupt.ids.end()},
               .start_layer = layer,
               .start_residual = layer == 0 ? first_residual_.row_range(own.first, own.count)
                                            : traces_[1].residual(layer, own)};
  for (const AttentionInputs& in : runs_[1].attention)
    plan.prefix.push_back({{}, {in.k.row_range(0, position)}, {in.v.row_range(0, position)}});
  return plan;
}

PairSweep::Cell PairSweep::path_from(HeadId sender) const {
  const Span own{first_difference_, length_ - first_difference_};
  Index layer = a_.n_layers;
  for (const Component& receiver : request_.receivers) {
    if (receiver.layer > sender.layer) layer = std::min(layer, receiver.layer);
  }
  if (layer == a_.n_layers && !request_.receivers.empty()) return {.defined = false};
  Cell cell{row_from(layer, own.first),
            traces_[0].output(sender, own) - traces_[1].output(sender, own)};
  if (request_.receivers.empty()) {
    cell.values = cell.values + traces_[1].residual(layer, own);
    cell.plan.start_residual = cell.values;
  }
  for (const Component& receiver : request_.receivers) {
    if (receiver.layer <= sender.layer) continue;
    const HeadInput input = receiver.kind == Component::Kind::Query ? HeadInput::Q
                            : receiver.kind == Component::Kind::Key ? HeadInput::K
                                                                    : HeadInput::V;
    cell.plan.head_edits.push_back(
        {receiver.head(), input, HeadEdit::Mode::AddToStream, cell.values});
  }
  return cell;
}

PairSweep::Cell PairSweep::cell_at(Index index) const {
  using enum PatchSite;
  const PatchSite site = request_.site;
  const bool by_position = is_by_position(site);
  const Index outer = by_position ? index / length_ : index;
  const bool by_layer = by_position && site != HeadByPosition;
  const HeadId head = by_layer ? HeadId{outer} : HeadId{outer / a_.n_heads, outer % a_.n_heads};
  if (site == Path) return path_from(head);
  const Span patched =
      by_position ? Span{index % length_} : Span{first_difference_, length_ - first_difference_};
  const bool same_token = pair_.clean.ids[patched.first] == pair_.corrupt.ids[patched.first];
  if (patched.first < first_difference_ || (site == Resid && head.layer == 0 && same_token))
    return {};

  Cell cell{row_from(head.layer, patched.first)};
  const auto replace = [&](SiteKind kind, const Matrix& values, Index col) {
    cell.values = values;
    cell.plan.edits.push_back({{kind, head.layer}, Edit::Mode::Replace, values, 0, col});
  };
  const auto replace_input = [&](HeadInput input) {
    const MatrixRef clean = runs_[0].attention[head.layer].of(input, head.head, a_.d_head);
    cell.plan.head_edits.push_back(
        {head, input, HeadEdit::Mode::Replace, clean.row_range(patched.first, patched.count)});
  };
  const auto clean = [&](SiteKind kind) { return traces_[0].site({kind, head.layer}, patched); };
  const Index col = head.head * a_.d_head;
  if (site == Resid) replace(SiteKind::ResidPre, traces_[0].residual(head.layer, patched), 0);
  if (site == AttnOut) replace(SiteKind::AttnOut, clean(SiteKind::AttnOut), 0);
  if (site == MlpOut) replace(SiteKind::MlpOut, clean(SiteKind::MlpOut), 0);
  if (site == Head || site == HeadByPosition)
    replace(SiteKind::Z, clean(SiteKind::Z).col_range(col, a_.d_head), col);
  if (site == Q || site == Pattern) replace_input(HeadInput::Q);
  if (site == K || site == Pattern) replace_input(HeadInput::K);
  if (site == V) replace_input(HeadInput::V);
  return cell;
}

std::vector<float> PairSweep::run(Index first, Index end, const Task& task) const {
  Backend& backend = *model_.backend;
  std::vector<float> metrics;
  std::vector<Index> slots;
  std::vector<RowPlan> plans;
  std::vector<Matrix> held;
  for (Index rows = 0; first < end && rows < kRowsAtOnce; ++first) {
    Cell cell = cell_at(first);
    metrics.push_back(cell.defined ? corrupt_metric_ : NAN);
    if (cell.plan.ids.empty()) continue;
    rows += std::ssize(cell.plan.ids);
    slots.push_back(std::ssize(metrics) - 1);
    plans.push_back(std::move(cell.plan));
    held.push_back(cell.values);
  }
  if (plans.empty()) return metrics;

  // A row that starts after some of the positions that are read leaves them as they were.
  const Tensor finals = backend.tensor(std::ssize(plans) * read_.count, a_.d_model);
  for (Index i = 0; i < std::ssize(plans); ++i) {
    const MatrixRef own = finals.row_range(i * read_.count, read_.count);
    backend.run(ops::Combine{traces_[1].site({SiteKind::UnembedIn}, read_), own});
    const Index start = plans[i].first_position();
    const Index from = std::max(start, read_.first);
    const Index count = read_.end() - from;
    if (count <= 0) continue;
    plans[i].keep.push_back({{SiteKind::UnembedIn}, [=, this, &backend](const ConstMatrixRef& x) {
                               backend.run(ops::Combine{x.row_range(from - start, count),
                                                        own.row_range(from - read_.first, count)});
                             }});
  }
  forward(model_, plans, task);
  const std::vector<float> patched = metric_of(finals);
  for (std::size_t i = 0; i < slots.size(); ++i) metrics[slots[i]] = patched[i];
  return metrics;
}

}  // namespace residua
