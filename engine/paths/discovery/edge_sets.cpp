#include "engine/paths/discovery/edge_sets.h"

#include "engine/model/forward.h"
#include "engine/model/head_reader.h"
#include "engine/model/tape.h"
#include "engine/paths/discovery/pair_batch.h"
#include "engine/paths/discovery/writer_changes.h"

namespace residua {
namespace {

// A reader's input is the corrupt run's stream, plus the changes in the writers that the set joins
// to it. So a reader with no edge in the set reads just what it did in the corrupt run.
class SetRunner {
 public:
  SetRunner(const Model& model, const EdgeSpace& space, const PairBatch& batch, const Task& task)
      : model_(model),
        a_(model.architecture),
        backend_(*model.backend),
        space_(space),
        batch_(batch),
        task_(task),
        corrupt_(model, batch.plans(PairBatch::Side::Corrupt), {}, task,
                 {.keep = WriterChanges::keeps(model, written_)}),
        changes_(model, space, batch.size()) {}

  Tensor corrupt_finals() const { return corrupt_[{SiteKind::UnembedIn}]; }

  Tensor finals_with(const EdgeSet& set) {
    set_ = &set;
    WrittenSites live;
    BatchPlan plan{.keep = WriterChanges::keeps(
                       model_, live, [&](Site site) { changes_.update(site, live, written_); })};
    plan.heads = [this](Index layer, const BatchPlan::MakeHeads&) { return heads(layer); };
    // No head reads the pass's own stream, so it can be set to what the next other reader gets.
    const auto feed = [&](Site site, const Component& reader, const Tensor& stream) {
      plan.edits.push_back({.site = site, .change = [this, reader, stream](const MatrixRef& x) {
                              read(std::array{space_.reader_number(reader)}, stream, x);
                            }});
    };
    for (Index layer = 0; a_.mlp != MlpKind::None && layer < a_.n_layers; ++layer)
      feed({a_.parallel ? SiteKind::ResidPre : SiteKind::ResidMid, layer},
           {Component::Kind::Mlp, layer}, corrupt_.mlp_stream(layer));
    feed({SiteKind::ResidPost, a_.n_layers - 1}, {Component::Kind::Unembed},
         corrupt_.stream(a_.n_layers));
    forward(model_, batch_.plans(PairBatch::Side::Clean), task_, plan);
    return live.at({SiteKind::UnembedIn});
  }

 private:
  AttentionInputs heads(Index layer) {
    const AttentionInputs before = corrupt_.heads(layer);
    std::vector<Index> changed;
    for (Index i = 0; i < 3 * a_.n_heads; ++i) {
      const Index reader = space_.first_reader(layer) + i;
      const auto first = set_->begin() + space_.first_edge(reader);
      if (std::count(first, first + space_.feeders(reader), true) > 0) changed.push_back(reader);
    }
    const AttentionInputs in = ungrouped(
        model_, {backend_.clone(before.q), backend_.clone(before.k), backend_.clone(before.v)});
    if (changed.empty()) return in;
    const Tensor streams = backend_.tensor(std::ssize(changed) * batch_.size(), a_.d_model);
    read(changed, corrupt_.stream(layer), streams);
    for (Index i = 0; i < std::ssize(changed); ++i) {
      const Component& reader = space_.readers()[changed[i]];
      const HeadInput input = reader.input().value();
      const MatrixRef stream = streams.row_range(i * batch_.size(), batch_.size());
      backend_.run(
          ops::Combine{HeadReader(model_, reader.head(), input).read(stream, batch_.positions()),
                       in.of(input, reader.index, a_.d_head)});
    }
    return in;
  }

  // The inputs of some readers that have the same feeders, one above another.
  void read(std::span<const Index> readers, const Tensor& stream, const MatrixRef& out) {
    const Index feeders = space_.feeders(readers.front());
    std::vector<float> mask;
    for (const Index reader : readers) {
      const auto first = set_->begin() + space_.first_edge(reader);
      mask.insert(mask.end(), first, first + feeders);
    }
    const Index width = batch_.size() * a_.d_model;
    backend_.run(ops::Product{backend_.upload(mask, feeders), changes_.first(feeders),
                              out.reshaped(width), stream.reshaped(width)});
  }

  const Model& model_;
  const Architecture& a_;
  Backend& backend_;
  const EdgeSpace& space_;
  const PairBatch& batch_;
  const Task& task_;
  WrittenSites written_;  // by the corrupt run
  Tape corrupt_;
  WriterChanges changes_;
  const EdgeSet* set_ = nullptr;
};

}  // namespace

Sweep run_edge_sets(const Model& model, const PromptTask& prompts, const std::vector<EdgeSet>& sets,
                    const Measurement* known, const Task& task, const ShowSweep& on_partial) {
  const EdgeSpace space(model.architecture);
  Backend& backend = *model.backend;
  const Index count = std::ssize(sets);
  Sweep out{known != nullptr ? *known : Measurement::blank(prompts.size()),
            RowTable(prompts.size(), count)};
  const Task quiet{.stop = task.stop, .yield = task.yield};
  // Scoring leaves blocks in the pool that do not fit this work.
  backend.release_host_memory();
  // There is only one run on the tape, so there is room for more rows.
  const Index tokens = 2 * tokens_in_edge_batch(model, prompts);
  for_each_pair_batch(model, prompts, tokens, quiet, [&](PairBatch& batch) {
    const Span rows = batch.rows();
    if (known == nullptr || prompts.metric == Metric::Kl) {
      const auto score = [&](const ConstMatrixRef& x) {
        batch.score_clean(backend.clone(x), out.measured);
      };
      forward(model, batch.plans(PairBatch::Side::Clean), quiet,
              {.keep = {{{SiteKind::UnembedIn}, score}}});
    }
    SetRunner runner(model, space, batch, quiet);

    // The corrupt run comes after the sets.
    const Tensor finals = backend.tensor((count + 1) * batch.size(), model.architecture.d_model);
    for (Index i = 0; i <= count; ++i) {
      task.report(
          {"Running sets of edges", rows.first * count + i * rows.count, prompts.size() * count});
      backend.run(ops::Combine{i < count ? runner.finals_with(sets[i]) : runner.corrupt_finals(),
                               finals.row_range(i * batch.size(), batch.size())});
    }
    Index row = rows.first;
    for (const std::vector<Score>& scores : batch.score(finals)) {
      for (Index i = 0; i < count; ++i) out.values.at(row, i) = scores[i].value;
      out.measured.corrupt[row++] = scores.back().value;
    }
    out.measured.rows_done = rows.end();
    if (on_partial) on_partial(out);
  });
  return out;
}

Sweep patch_edge(const Model& model, const PromptTask& prompts, const StreamEdge& edge,
                 const Task& task, const ShowSweep& on_partial) {
  const EdgeSpace space(model.architecture);
  EdgeSet others(space.size(), true);
  others[space.number_of(edge)] = false;
  return run_edge_sets(model, prompts, {others}, nullptr, task, on_partial);
}

}  // namespace residua
