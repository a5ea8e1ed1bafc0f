#pragma once

#include "engine/analyses/request/options.h"
#include "engine/paths/tasks/sweep.h"
#include "engine/paths/tasks/task_paths.h"

/// What the analyses of a task have alike.
namespace residua {

/// A circuit to keep, and how all else is ablated.
struct CircuitChoice {
  std::vector<std::string> keep;  ///< A group each, as `TaskCircuit::parse` takes them.
  Ablation ablation = Ablation::Mean;

  /// Returns the one for the groups.
  Parameter& parameters(Parameters& p);
  /// Checks the groups against the model.
  void resolve(Session& session) const;
  Experiment experiment(Session& session) const;
};

/// The two ways to draw a number for each head and MLP.
enum class CellFigure { Map, List };

constexpr auto choices_of(CellFigure) {
  return std::to_array<Choice<CellFigure>>({{CellFigure::Map, "map"}, {CellFigure::List, "list"}});
}

/// Lists the flag that asks a sweep for its estimates alone.
void list_estimate(Parameters& p, bool& estimate);
/// Where a sweep is shown as it fills in, its estimates come first.
Estimates estimates_for(bool estimate, const Session& session);

/// Reads a parameter that lists positions, and may be empty.
PositionList positions_given(const std::string& text, Session& session);
/// The two ends of some attention, each a position's name or number.
void list_query_and_key(Parameters& p, std::string& query, std::string& key);
/// The task's first named position, or with none, the first at which its prompts differ.
std::string usual_key(const PromptTask& task);
/// Fills in their defaults, and spells names as the task does. Throws if a row lacks one.
void resolve_query_and_key(std::string& query, std::string& key, Session& session);

/// Notes any warning about the task, and passes the result on.
template <class Result>
Result with_warnings(Result result, Session& session) {
  session.warn_about(result.measured);
  return result;
}

/// {value, standard_error}
Json mean_json(Mean mean);
/// The keys that every result on a task has: n, metric, clean, accuracy, warnings and so on.
Json measurement_json(const Measurement& measured, Session& session);
/// The same, in a few lines for a terminal.
std::string measurement_text(const Measurement& measured, Session& session);
/// "2.146 ± 0.370", or only the value if it has no error.
std::string mean_text(Mean mean, int decimals = 4);

/// A logit's parts on one text, or their means over a task.
struct LogitParts : Compared<Breakdown> {
  std::optional<TaskBreakdowns> rows;  ///< Set for a task.

  static LogitParts means_of(const TaskBreakdowns& rows);
};

/// With a task, the options' answers stand in for those that a row lacks.
void resolve_for_text_or_task(AnswerOptions& target, Session& session);
/// With `mlp`, only that MLP's part, by neuron.
LogitParts logit_parts(const AnswerOptions& target, std::optional<Index> mlp, Session& session);
Json logit_parts_json(const LogitParts& parts, const AnswerOptions& target, Session& session);
/// That JSON for a terminal, with the `top` largest parts.
std::string logit_parts_text(Json json, const LogitParts& parts, Index top, Session& session);

}  // namespace residua
