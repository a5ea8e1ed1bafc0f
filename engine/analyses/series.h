#pragma once

#include "engine/analyses/request/options.h"
#include "engine/train/series.h"

namespace residua {

struct SeriesAnalysis {
  static constexpr About about{"series", "Score the heads of a series of checkpoints", kReadsFiles};

  std::string source;
  HeadScore score = HeadScore::Induction;
  Index most = train::kUsualMembers;
  std::optional<Index> mark;

  void parameters(Parameters& p) {
    p("series", source, "A folder, a hub id, or org/name@step0,step512").argument("SERIES").input();
    p("score", score, "A head score to draw").presentation();
    p("most", most, "Checkpoints to open").range(1, 1000);
    p("mark", mark, "Draw a rule at this checkpoint")
        .shown_as("STEP")
        .range(0, 1'000'000'000'000)
        .presentation();
  }

  train::ScoredSeries run(Session& session) const {
    return train::score_series(
        source, most, {.seed = session.seed(), .start_token = session.start_token()},
        *session.devices, session.task,
        [&](const train::ScoredSeries& so_far) { session.show_so_far(so_far); });
  }

  Provenance provenance(const train::ScoredSeries& series, Session&) const {
    Provenance origin = series.scores.back().provenance;
    origin.model = source;
    return origin;
  }

  Json to_json(const train::ScoredSeries& series, Session&) const {
    Json members = Json::array();
    for (std::size_t i = 0; i < series.members.size(); ++i) {
      const HeadId best = series.scores[i].ranked(score).front();
      members.push_back({{"step", series.members[i].step},
                         {"model", series.members[i].model},
                         {"best_head", best.name()},
                         {"best", tidy(series.scores[i].of(score, best))},
                         {"scores", tidy(series.scores[i].of(score))}});
    }
    return {{"score", key_of(score)}, {"checkpoints", members}};
  }

  std::string to_terminal(const train::ScoredSeries& series, Session& session) const {
    return to_text(table_of(label_of(score), to_json(series, session)["checkpoints"],
                            {"step", "best_head", "best", "model"}));
  }
};

}  // namespace residua
