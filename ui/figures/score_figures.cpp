#include "engine/analyses/edge.h"
#include "engine/analyses/score_paths.h"
#include "ui/figures/breakdowns.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

RankedList pair_list(const Compared<ScoreBreakdown>& score, Index top) {
  const ScoreBreakdown& ranked = score.before ? *score.before : score.now;
  const Index side = std::ssize(ranked.keys.parts);
  RankedList list{"Query side × key side"};
  for (const Entry& pair : ranked.largest_pairs(top)) {
    const Index cell = pair.row * side + pair.col;
    ListRow& row = list.rows.emplace_back(
        ListRow{concatenated({name_of(ranked.queries.parts[pair.row].component), " × ",
                              name_of(ranked.keys.parts[pair.col].component)}),
                score.now.pairs[cell]});
    if (score.before) row.before = pair.value;
  }
  return list;
}

FigurePtr score_lists(FigureSource& from, const ScoreRequest& request,
                      const Compared<ScoreBreakdown>& score, Index top) {
  const ScoreBreakdown& now = score.now;
  const QString minus = now.baseline == ScoreBaseline::Mean ? ", minus the mean key"
                        : now.baseline == ScoreBaseline::Key
                            ? ", minus " + from.labelled_run()->quoted(request.against)
                            : ", raw";
  const QString title = "QK attribution of " + name_of(request.head) + ": " +
                        from.labelled_run()->quoted(request.query) + " → " +
                        from.labelled_run()->quoted(request.key) + minus;
  return ranked_lists(
      from.weights_caption(title, "score-paths"),
      {breakdown_list("Key side", now.keys, score.before ? &score.before->keys : nullptr, top,
                      request.head),
       breakdown_list("Query side", now.queries, score.before ? &score.before->queries : nullptr,
                      top, request.head),
       pair_list(score, top + 3)},
      score.before ? 225 : 170,
      breakdown_data(
          {{"key", now.keys, score.before ? std::optional(score.before->keys) : std::nullopt},
           {"query", now.queries,
            score.before ? std::optional(score.before->queries) : std::nullopt}}));
}

FigurePtr score_source_text(FigureSource& from, const ScoreRequest& request, HeadInput side,
                            const TokenShares& sources) {
  const bool query = side == HeadInput::Q;
  const QString name = query ? "query" : "key";
  const QString title =
      QString("The score by source token of the %1 (biases %2, %3)")
          .arg(name, decimal(sources.biases, 2), remainder_text(sources.remainder()));
  return signed_text(from.flow(), from.weights_caption(title, name + "-sources"), "Score",
                     sources.shares, query ? request.query : request.key);
}

}  // namespace

template <>
FigurePtr draw_figure(const ScorePathsAnalysis& request, const Compared<ScoreBreakdown>& score,
                      FigureSource& from) {
  if (request.figure == ScorePathsAnalysis::Figure::Parts)
    return score_lists(from, request.cell(), score, request.top);
  const HeadInput side =
      request.figure == ScorePathsAnalysis::Figure::Key ? HeadInput::K : HeadInput::Q;
  return score_source_text(from, request.cell(), side, request.sources(side, from));
}

template <>
FigurePtr draw_figure(const EdgeAnalysis& request, const std::vector<float>& effects,
                      FigureSource& from) {
  const Edge edge = request.cut(from.architecture()).edge;
  const bool value = edge.input == HeadInput::V;
  const QString title = label_of(edge.input) + QString("-composition ") + name_of(edge.from) +
                        " → " + name_of(edge.to) +
                        (value ? ": its part of each next token's logit, mean "
                               : ": its part of each query's attention-weighted score, mean ") +
                        decimal(mean_effect(effects), 3);
  return signed_text(from.flow(), from.weights_caption(title, "edge"),
                     value ? "Logit effect" : "Score", effects);
}

}  // namespace residua::ui
