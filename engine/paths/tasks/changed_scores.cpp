#include "engine/paths/tasks/changed_scores.h"

#include "engine/model/forward.h"
#include "engine/paths/tasks/task_runner.h"

namespace residua {

HeadScores score_heads_under(const std::shared_ptr<const Model>& model,
                             const HeadScoresRequest& request, const Interventions& interventions,
                             const Task& task) {
  if (interventions.list.empty()) return score_heads(*model, request, task);
  const Architecture& a = model->architecture;
  HeadScorer scorer(*model, request);
  HeadScoresRequest unrelated = request;
  ++unrelated.seed;
  const HeadScorer others(*model, unrelated);
  PromptTask sequences{.metric = Metric::Kl};
  for (Index i = 0; i < request.runs; ++i) {
    PromptPair& row =
        sequences.rows.emplace_back(PromptPair{{scorer.sequences()[i]}, {scorer.sequences()[i]}});
    std::copy_n(others.sequences()[i].begin(), row.length() - row.length() / 2,
                row.corrupt.ids.begin());
    row.text.origin = "On the repeated random tokens";
  }

  const Experiment experiment{model, std::make_shared<const PromptTask>(std::move(sequences)),
                              interventions};
  TaskRunner runner(experiment,
                    {.keep = {.attention_layers = a.n_layers, .losses = true}, .scores = false});
  runner.run("Scoring heads", task, [&](const RowRuns& row) {
    const PromptRun& run = *row.sequences.front().changed;
    scorer.add_losses(row.index, run.token_losses);
    const Tensor stacked = model->backend->tensor(a.n_heads * run.length(), run.length());
    for (Index layer = 0; layer < a.n_layers; ++layer) {
      const ops::AttentionRow job{
          .q = run.attention[layer].q, .k = run.attention[layer].k, .pattern = stacked};
      model->backend->run(attention_op(a, layer, {&job, 1}));
      scorer.add_patterns(layer, stacked);
    }
  });
  HeadScores scores = scorer.scores();
  interventions.record_in(scores.provenance);
  return scores;
}

}  // namespace residua
