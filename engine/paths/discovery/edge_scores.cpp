#include "engine/paths/discovery/edge_scores.h"

#include "engine/model/backward.h"
#include "engine/paths/discovery/pair_batch.h"
#include "engine/paths/discovery/writer_changes.h"

namespace residua {
namespace {

// Adds one batch of rows to the sums of every edge's score.
class BatchScorer {
 public:
  BatchScorer(const Model& model, const EdgeSpace& space, PairBatch& batch, const MatrixRef& sums,
              Measurement& measured, const Task& task)
      : model_(model),
        backend_(*model.backend),
        space_(space),
        batch_(batch),
        sums_(sums),
        measured_(measured),
        task_(task),
        changes_(model, space, batch.size()) {}

  void add_clean_gradient() {
    corrupt_ = written_on(tape_of(PairBatch::Side::Corrupt, 1, true));
    const Tape tape = tape_of(PairBatch::Side::Clean, 1, true);
    clean_ = written_on(tape);
    compare_runs();
    add(tape, 1);
  }

  // As many steps as fit in `tape_tokens` run together. The first of all is the corrupt run itself.
  void add_integrated_gradients(Index steps, Index tape_tokens) {
    clean_ = written_on(tape_of(PairBatch::Side::Clean, 1, true));
    const Index together =
        ceil_div(steps, ceil_div(steps, std::max<Index>(tape_tokens / batch_.size(), 1)));
    for (Index first = 0; first < steps; first += together) {
      const Index count = std::min(together, steps - first);
      BatchPlan plan;
      plan.edits.push_back({.site = {SiteKind::Embed}, .change = [&](const MatrixRef& x) {
                              for (Index i = 0; i < count; ++i)
                                move_to_clean(run_of(x, i), static_cast<float>(first + i) /
                                                                static_cast<float>(steps));
                            }});
      const Tape tape = tape_of(PairBatch::Side::Corrupt, count, first == 0, plan);
      if (first == 0) {
        corrupt_ = written_on(tape);
        compare_runs();
      }
      add(tape, 1 / static_cast<float>(steps));
    }
  }

 private:
  // A head's share of a normalised output needs the norm's scale at every position.
  Tape tape_of(PairBatch::Side side, Index copies, bool keeps_writers,
               const BatchPlan& plan = {}) const {
    const Architecture& a = model_.architecture;
    return {model_,
            a.has_output_norms() ? batch_.plans(side, copies) : batch_.narrow_plans(side, copies),
            keeps_writers ? WriterChanges::sites(a) : std::vector<Site>(), task_, plan};
  }

  // Of the tape's first run. No edge has a gradient where a narrow site is left as zero.
  WrittenSites written_on(const Tape& tape) const {
    WrittenSites written;
    for (const Site site : WriterChanges::sites(model_.architecture)) {
      const Tensor all = tape.widened(tape[site]);
      written[site] = {all.row_range(0, batch_.size()), all.buffer};
    }
    return written;
  }

  template <class View>
  View run_of(const View& all, Index run) const {
    return all.row_range(run * batch_.size(), batch_.size());
  }

  void move_to_clean(const MatrixRef& embeddings, float share) {
    backend_.run(ops::Combine{embeddings, embeddings, 1 - share});
    backend_.run(ops::Combine{clean_.at({SiteKind::Embed}), embeddings, share, true});
  }

  void compare_runs() {
    for (const Site site : WriterChanges::sites(model_.architecture))
      changes_.update(site, clean_, corrupt_);
    batch_.score_clean(clean_.at({SiteKind::UnembedIn}), measured_);
    Index row = batch_.rows().first;
    for (const std::vector<Score>& own : batch_.score(corrupt_.at({SiteKind::UnembedIn})))
      measured_.corrupt[row++] = own.front().value;
  }

  // The readers of a layer are gathered, so that one product scores all their edges. The logits go
  // with the last layer.
  void add(const Tape& tape, float weight) {
    const Architecture& a = model_.architecture;
    const Tensor d_finals =
        tape.narrowed(batch_.gradient(tape.widened(tape[{SiteKind::UnembedIn}])));

    const Tensor readers = backend_.tensor(space_.first_reader(1) + 1, batch_.size() * a.d_model);
    BackwardPlan plan{.seeds = {{{SiteKind::UnembedIn}, d_finals}}};
    plan.on_reader = [&](const Component& reader, const ConstMatrixRef& d) {
      const Index layer = reader.kind == Component::Kind::Unembed ? a.n_layers - 1 : reader.layer;
      const MatrixRef sum =
          readers.row_range(space_.reader_number(reader) - space_.first_reader(layer), 1)
              .reshaped(a.d_model);
      for (Index run = 0; run < tape.size() / batch_.size(); ++run)
        backend_.run(ops::Combine{run_of(d, run), sum, weight, run > 0});
    };
    for (Index layer = 0; layer < a.n_layers; ++layer) {
      plan.wanted.push_back({{SiteKind::ResidPre, layer}, [&, layer](const ConstMatrixRef&) {
                               const Index first = space_.first_reader(layer);
                               const Index count = readers.rows - (layer + 1 < a.n_layers ? 1 : 0);
                               const Index writers = space_.feeders(first + count - 1);
                               backend_.run(ops::Product{readers.row_range(0, count),
                                                         changes_.first(writers).transposed(),
                                                         sums_.block(first, 0, count, writers),
                                                         {},
                                                         true});
                             }});
    }
    backward(tape, plan, task_);
  }

  const Model& model_;
  Backend& backend_;
  const EdgeSpace& space_;
  PairBatch& batch_;
  MatrixRef sums_;  // [readers, writers]; those that are no edge are never read
  Measurement& measured_;
  const Task& task_;
  WriterChanges changes_;
  WrittenSites clean_;
  WrittenSites corrupt_;
};

}  // namespace

void check_edge_scores(const PromptTask& prompts, const EdgeScoreRequest& request) {
  expect(request.steps > 0, "integrated gradients take at least one step");
  for (const PromptPair& row : prompts.rows) row.require_difference();
  if (request.method == EdgeMethod::CleanGradient && prompts.metric == Metric::Kl)
    throw Error(
        "The KL divergence has a gradient of zero on the clean run, so EAP would score every edge "
        "zero",
        "Use EAP-IG, or another metric");
}

EdgeScores score_edges(const Model& model, const PromptTask& prompts,
                       const EdgeScoreRequest& request, const Task& task,
                       const std::function<void(const EdgeScores&)>& on_partial) {
  check_edge_scores(prompts, request);
  EdgeScores out{Measurement::blank(prompts.size()), EdgeSpace(model.architecture)};
  const EdgeSpace& space = out.space;
  const Index tokens = tokens_in_edge_batch(model, prompts);
  const Tensor sums =
      model.backend->zeros(std::ssize(space.readers()), std::ssize(space.writers()));
  const Task quiet{.stop = task.stop, .yield = task.yield};
  for_each_pair_batch(model, prompts, tokens, quiet, [&](PairBatch& batch) {
    const Span rows = batch.rows();
    task.report({"Scoring edges", rows.first, prompts.size()});

    BatchScorer scorer(model, space, batch, sums, out.measured, quiet);
    if (request.method == EdgeMethod::CleanGradient) {
      scorer.add_clean_gradient();
    } else {
      scorer.add_integrated_gradients(request.steps, kRunsInEdgeBatch * tokens);
    }
    out.measured.rows_done = rows.end();
    const std::vector<float> all = model.backend->download(sums);
    out.scores.clear();
    for (Index reader = 0; reader < sums.rows; ++reader) {
      for (const float sum : std::span(all).subspan(reader * sums.cols, space.feeders(reader)))
        out.scores.push_back(sum / static_cast<float>(rows.end()));
    }
    if (on_partial) on_partial(out);
  });
  return out;
}

}  // namespace residua
