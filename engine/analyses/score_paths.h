#pragma once

#include "engine/analyses/request/feature_options.h"
#include "engine/analyses/request/options.h"
#include "engine/paths/feature_terms.h"
#include "engine/paths/score_paths.h"

namespace residua {

struct ScorePathsAnalysis {
  static constexpr About about{
      "score-paths", "An attention score, by query-side and key-side component", kReadsTrace};

  enum class Figure { Parts, Query, Key };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>({{Parts, "parts"}, {Query, "query"}, {Key, "key"}});
  }

  /// The page's `top` where the list stands beside a pattern, and has less room.
  static constexpr Index kTopBesidePattern = 4;

  std::optional<HeadId> head;
  std::optional<Index> query;
  std::optional<Index> key;
  ScoreBaseline baseline = ScoreBaseline::Mean;
  std::optional<Index> against;
  Index top = 10;
  Figure figure = Figure::Parts;
  bool by_feature = false;

  void parameters(Parameters& p) {
    p("head", head, "The head").required();
    p("query", query, "The position that looks (default: the last)");
    p("key", key, "The position looked at (default: the strongest after the start token)");
    p("baseline", baseline, "What is subtracted from the score")
        .alias("no-baseline", key_of(ScoreBaseline::None), "Subtract nothing");
    p("against", against, "Subtract this key's score, not the mean key's");
    list_top(p, top).presentation().on_page(8);
    list_figure(p, figure);
    list_by_feature(p, by_feature);
  }

  void resolve(Session& session) {
    refuse_if(against && baseline == ScoreBaseline::None,
              "choose one of --against and --no-baseline");
    refuse_if(!against && baseline == ScoreBaseline::Key, "--baseline key needs --against");
    if (against) baseline = ScoreBaseline::Key;
    query = session.position(query);
    if (!key) key = strongest_key(session.trace(), *head, *query);
  }

  ScoreRequest cell() const { return {*head, *query, *key, baseline, against.value_or(0)}; }

  Compared<ScoreBreakdown> run(Session& session) const {
    const Dictionary* dictionary = by_feature ? session.dictionary().get() : nullptr;
    if (by_feature)
      session.run({.sites = sites_for_terms(*dictionary, session.architecture()), .traced = true});
    Compared<ScoreBreakdown> score = session.compared(
        [&](const Trace& trace) { return score_breakdown(trace, cell(), dictionary); });
    if (by_feature && score.before) align_parts(score.now, *score.before);
    return score;
  }

  TokenShares sources(HeadInput side, Session& session) const {
    return score_sources(session.trace(), cell(), side, session.task);
  }

  Json to_json(const Compared<ScoreBreakdown>& score, Session& session) const {
    const ScoreBreakdown& now = score.now;
    Json out{
        {"head", head->name()},
        {"query", *query},
        {"key", *key},
        {"baseline", key_of(now.baseline)},
        {"attention", tidy(now.attention)},
        {"total", tidy(now.keys.total)},
        {"remainder", tidy(now.keys.remainder())},
        {"query_side", parts_json(now.queries, score.before ? &score.before->queries : nullptr)},
        {"key_side", parts_json(now.keys, score.before ? &score.before->keys : nullptr)}};
    for (const Entry& pair : now.largest_pairs(top)) {
      out["pairs"].push_back({{"query_side", now.queries.parts[pair.row].component.name()},
                              {"key_side", now.keys.parts[pair.col].component.name()},
                              {"value", tidy(pair.value)}});
    }
    for (const std::string side : {"query", "key"}) {
      const TokenShares own = sources(side == "key" ? HeadInput::K : HeadInput::Q, session);
      out[side + "_sources"] =
          positions_json(session.vocabulary(), session.prompt().ids, own.shares);
      out[side + "_sources_biases"] = tidy(own.biases);
      out[side + "_sources_remainder"] = tidy(own.remainder());
    }
    return out;
  }

  std::string to_terminal(const Compared<ScoreBreakdown>& score, Session& session) const {
    return to_ranked_tables(to_json(score, session),
                            {"query_side", "key_side", "query_sources", "key_sources"}, top);
  }
};

}  // namespace residua
