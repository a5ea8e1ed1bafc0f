#include "ui/figures/score_figures.h"

namespace residua::ui {
namespace {

CommandLine command_of(const PathSource& from, const ScoreRequest& request) {
  CommandLine line = from.command("score-paths")
                         .option("--head", request.head.name())
                         .option("--query", std::to_string(request.query))
                         .option("--key", std::to_string(request.key));
  if (request.baseline == ScoreBaseline::Key)
    line.option("--against", std::to_string(request.against));
  return line.flag("--no-baseline", request.baseline == ScoreBaseline::None);
}

RankedList pair_list(const Compared<ScoreBreakdown>& score, Index top) {
  const ScoreBreakdown& ranked = score.before ? *score.before : score.now;
  const Index side = std::ssize(ranked.keys.parts);
  RankedList list{"Query side × key side"};
  for (const Entry& pair : ranked.largest_pairs(top)) {
    const Index cell = pair.row * side + pair.col;
    ListRow& row =
        list.rows.emplace_back(ListRow{qt(ranked.queries.parts[pair.row].component.name() + " × " +
                                          ranked.keys.parts[pair.col].component.name()),
                                       score.now.pairs[cell]});
    if (score.before) row.before = pair.value;
  }
  return list;
}

}  // namespace

FigurePtr score_lists(const PathSource& from, const ScoreRequest& request,
                      const Compared<ScoreBreakdown>& score, Index top) {
  const ScoreBreakdown& now = score.now;
  const QString less = now.baseline == ScoreBaseline::Mean ? ", less the mean key"
                       : now.baseline == ScoreBaseline::Key
                           ? ", less " + from.run().quoted(request.against)
                           : ", raw";
  const QString title = qt(request.head.name()) + "'s score, " + from.run().quoted(request.query) +
                        " → " + from.run().quoted(request.key) + less;
  return ranked_lists(
      from.caption(title, "score-paths",
                   command_of(from, request).option("--top", std::to_string(top))),
      {breakdown_list("Key side", now.keys, score.before ? &score.before->keys : nullptr, top,
                      request.head),
       breakdown_list("Query side", now.queries, score.before ? &score.before->queries : nullptr,
                      top, request.head),
       pair_list(score, top + 3)},
      score.before ? 225 : 170, [score](CsvWriter& csv) {
        csv.row("of", "name", "value", "before");
        write_breakdown(csv, "key", score.now.keys, score.before ? &score.before->keys : nullptr);
        write_breakdown(csv, "query", score.now.queries,
                        score.before ? &score.before->queries : nullptr);
      });
}

FigurePtr score_source_text(const PathSource& from, const ScoreRequest& request, HeadInput side,
                            const TokenShares& sources) {
  const bool query = side == HeadInput::Q;
  const QString name = query ? "query" : "key";
  const QString title =
      QString("Added to the %1 (biases %2, %3)")
          .arg(name, decimal(sources.biases, 2), remainder_text(sources.remainder()));
  return signed_text(from.flow,
                     from.caption(title, name + "-sources",
                                  command_of(from, request).option("--figure", name.toStdString())),
                     "Score", sources.shares, query ? request.query : request.key);
}

FigurePtr edge_text(const PathSource& from, const Edge& edge, std::vector<float> effects) {
  const bool value = edge.input == HeadInput::V;
  const QString title = qt(edge.from.name() + " → " + edge.to.name()) + " " +
                        QString(key_of(edge.input)).toUpper() +
                        (value ? " adds to each token's logit: mean "
                               : " adds to the scores that each token favours: mean ") +
                        decimal(mean_effect(effects), 3);
  const CommandLine line = from.command("edge")
                               .option("--from", edge.from.name())
                               .option("--to", edge.to.name() + "." + key_of(edge.input));
  return signed_text(from.flow, from.caption(title, "edge", line), value ? "Logit effect" : "Score",
                     std::move(effects));
}

}  // namespace residua::ui
