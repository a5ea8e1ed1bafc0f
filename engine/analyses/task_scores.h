#pragma once

#include "engine/analyses/request/task_options.h"

namespace residua {

struct TaskScoresAnalysis {
  static constexpr About about{
      "task-scores", "QK attribution over a task: an attention score by component", kReadsTask};

  std::optional<HeadId> head;
  std::string from;
  std::string to;
  std::string against;
  bool no_baseline = false;
  Index top = 12;

  void parameters(Parameters& p) {
    p("head", head, "The head").required();
    list_query_and_key(p, from, to);
    p("against-at", against, "Subtract the score of the key at this position, not the mean key's")
        .shown_as("POSITION");
    p("no-baseline", no_baseline, "Subtract nothing");
    list_top(p, top).presentation();
  }

  void resolve(Session& session) {
    refuse_if(no_baseline && !against.empty(), "choose one of --against-at and --no-baseline");
    resolve_query_and_key(from, to, session);
  }

  ScoreBaseline baseline() const {
    return no_baseline       ? ScoreBaseline::None
           : against.empty() ? ScoreBaseline::Mean
                             : ScoreBaseline::Key;
  }

  TaskBreakdowns run(Session& session) const {
    return with_warnings(
        break_down_scores(session.experiment(), {*head, from, to, baseline(), against},
                          session.task, session.on_partial()),
        session);
  }

  Json sides_json(const TaskBreakdowns& rows) const {
    const Breakdown keys = rows.now[1].means();
    Json out{{"head", head->name()},
             {"query", from},
             {"key", to},
             {"baseline", key_of(baseline())},
             {"total", tidy(keys.total)},
             {"total_standard_error", tidy(keys.total_error)},
             {"remainder", tidy(keys.remainder())}};
    for (const std::size_t side : {0, 1}) {
      const Breakdown before = rows.before.empty() ? Breakdown() : rows.before[side].means();
      out[side == 0 ? "query_side" : "key_side"] =
          parts_json(rows.now[side].means(), rows.before.empty() ? nullptr : &before, true);
    }
    return out;
  }

  Json to_json(const TaskBreakdowns& rows, Session& session) const {
    Json out = measurement_json(rows.measured, session);
    out.update(sides_json(rows));
    return out;
  }

  std::string to_terminal(const TaskBreakdowns& rows, Session& session) const {
    return measurement_text(rows.measured, session) + "\n" +
           to_ranked_tables(sides_json(rows), {"query_side", "key_side"}, top);
  }
};

}  // namespace residua
