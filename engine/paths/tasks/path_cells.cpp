#include <algorithm>

#include "engine/model/forward.h"
#include "engine/model/head_reader.h"
#include "engine/paths/tasks/patch_cells.h"

namespace residua {
namespace {

// Whether the receiver reads the stream after the sender has written to it.
bool feeds(const Component& sender, const Component& receiver, const Architecture& a) {
  return sender.layer < receiver.layer || (sender.layer == receiver.layer && sender.is_head() &&
                                           receiver.kind == Component::Kind::Mlp && !a.parallel);
}

}  // namespace

PathCells::PathCells(const PatchRequest& request, const PatchGrid& grid, const FoldedModel& weights,
                     const PromptPair& pair, const SequenceRuns& runs)
    : PatchedSequence(request, grid, weights, pair, runs) {
  // With no head among the receivers, nothing moves between positions.
  if (request.receivers.empty() && runs.read.first > changed_.first) changed_ = runs.read;
}

Matrix PathCells::mlp_input(Index layer) const {
  return a_.parallel ? base_.residual(layer, changed_)
                     : base_.site({SiteKind::ResidMid, layer}, changed_);
}

// At the positions of `changed_`, and zero at those that are not patched.
Matrix PathCells::change_in(const Component& sender) const {
  Backend& backend = *base_.model().backend;
  const Tensor change = backend.zeros(changed_.count, a_.d_model);
  for (const Span whole : patched_) {
    const Index first = std::max(whole.first, changed_.first);
    if (first >= whole.end()) continue;
    const Span span{first, whole.end() - first};
    const auto output = [&](const Trace& run) {
      return sender.is_head() ? run.output(sender.head(), span)
                              : run.site({SiteKind::MlpOut, sender.layer}, span);
    };
    backend.run(ops::Combine{output(donor_) - output(base_),
                             change.row_range(first - changed_.first, span.count)});
  }
  return Matrix::of(backend, change);
}

// `changes` has those of one sender after another. Each gains the MLP's response to it.
void PathCells::pass_through_mlp(Index layer, const MatrixRef& changes) const {
  Backend& backend = *base_.model().backend;
  const Tensor inputs = backend.clone(changes);
  const Matrix input = mlp_input(layer);
  const Matrix output = base_.site({SiteKind::MlpOut, layer}, changed_);
  for (Index row = 0; row < changes.rows; row += changed_.count)
    backend.run(ops::Combine{input, inputs.row_range(row, changed_.count), 1, true});
  const Tensor responses = mlp_output(base_.model(), layer, inputs);
  for (Index row = 0; row < changes.rows; row += changed_.count)
    backend.run(ops::Combine{output, responses.row_range(row, changed_.count), -1, true});
  backend.run(ops::Combine{responses, changes, 1, true});
}

// With `recompute_mlps` a receiver reads the base run's stream plus the change, as in the
// indirect-object paper. Otherwise it reads the live stream plus the change, and so also sees what
// earlier receivers have done.
void PathCells::deliver(const Component& receiver, const Matrix& change, Rerun& rerun) const {
  const Model& model = base_.model();
  const Index layer = receiver.layer;
  if (rerun.plan.ids.empty()) rerun = rerun_from(base_, layer, changed_.first);
  if (receiver.kind != Component::Kind::Mlp) {
    HeadEdit edit{receiver.head(), receiver.input().value(), HeadEdit::Mode::AddToStream};
    Tensor values = model.backend->clone(change);
    if (request_.recompute_mlps) {
      edit.mode = HeadEdit::Mode::Replace;
      values = HeadReader(model, edit.head, edit.input)
                   .read(change + base_.residual(layer, changed_), changed_.positions());
    }
    edit.values = rerun.held.emplace_back(Matrix::of(*model.backend, values));
    return rerun.plan.head_edits.push_back(edit);
  }
  const Tensor input =
      model.backend->clone(request_.recompute_mlps ? change + mlp_input(layer) : change);
  if (!request_.recompute_mlps) {
    rerun.plan.keep.push_back({{a_.parallel ? SiteKind::ResidPre : SiteKind::ResidMid, layer},
                               [&model, input](const ConstMatrixRef& stream) {
                                 model.backend->run(ops::Combine{stream, input, 1, true});
                               }});
  }
  // An edit inside the norm lets the cells share the MLP's products. With no norm, each has its
  // own.
  const bool has_norm = a_.norm != NormKind::None;
  const auto read = [&model, layer, input, has_norm](const MatrixRef& x) {
    if (!has_norm) return model.backend->run(ops::Combine{mlp_output(model, layer, input), x});
    model.backend->run(
        ops::Normalize{input, x, model.architecture.norm, model.architecture.epsilon});
  };
  rerun.plan.edits.push_back(
      {.site = {has_norm ? SiteKind::Ln2Normalized : SiteKind::MlpOut, layer}, .change = read});
}

// The senders' changes go down the layers together, and are handed to each receiver on the way.
std::vector<Rerun> PathCells::make(std::span<const Index> cells) const {
  const Index count = std::ssize(cells);
  Backend& backend = *base_.model().backend;
  const Index length = changed_.count;
  const Tensor changes = backend.tensor(count * length, a_.d_model);
  const auto change_of = [&](Index i) {
    return Matrix::of(backend, changes).row_range(i * length, length);
  };
  std::vector<Component> senders;
  for (Index i = 0; i < count; ++i) {
    senders.push_back(*grid_.component_at(cells[i], request_.site, a_.n_heads));
    backend.run(ops::Combine{change_in(senders.back()), changes.row_range(i * length, length)});
  }
  // Senders are in the order of the stream, so those that feed a reader come first.
  const auto feeding = [&](const Component& reader) {
    return std::ranges::count_if(senders,
                                 [&](const Component& each) { return feeds(each, reader, a_); });
  };
  const std::vector<Component>& receivers = request_.receivers;
  const Index last =
      receivers.empty() ? a_.n_layers : std::ranges::max(receivers, {}, &Component::layer).layer;
  std::vector<Rerun> reruns(count, {.is_defined = receivers.empty()});
  for (Index layer = 0; layer <= last; ++layer) {
    for (const Component& receiver : receivers) {
      for (Index i = 0; receiver.layer == layer && i < feeding(receiver); ++i)
        deliver(receiver, change_of(i), reruns[i]);
    }
    const Index passing = feeding({Component::Kind::Mlp, layer});
    if (request_.recompute_mlps && a_.mlp != MlpKind::None && layer < last && passing > 0)
      pass_through_mlp(layer, changes.row_range(0, passing * length));
  }
  for (Index i = 0; receivers.empty() && i < count; ++i) {
    reruns[i] = rerun_from(base_, last, changed_.first);
    reruns[i].plan.start_residual =
        reruns[i].held.emplace_back(change_of(i) + base_.residual(last, changed_));
  }
  return reruns;
}

}  // namespace residua
