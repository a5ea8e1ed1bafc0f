#include "engine/analyses/request/task_options.h"

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua {

Parameter& CircuitChoice::parameters(Parameters& p) {
  Parameter& groups =
      p("keep", keep,
        "A circuit's heads and MLPs, as in L9H9,L9H6 or 'Name movers: L9H9, L9H6 @ END'; may be "
        "repeated. Every other head is ablated, and if it names an MLP, every other MLP")
          .naming_parts();
  p("ablate", ablation, "What stands in for whatever is ablated");
  return groups.shown_as("GROUP");
}

void CircuitChoice::resolve(Session& session) const {
  const TaskCircuit circuit = TaskCircuit::parse(keep, session.architecture());
  refuse_if(!keep.empty() && circuit.empty(), "--keep names no heads or MLPs");
}

Experiment CircuitChoice::experiment(Session& session) const {
  Experiment made = session.experiment();
  made.circuit = TaskCircuit::parse(keep, session.architecture());
  made.ablation = ablation;
  return made;
}

void list_estimate(Parameters& p, bool& estimate) {
  p("estimate", estimate, "Only estimate each cell from one gradient (attribution patching)");
}

Estimates estimates_for(bool estimate, const Session& session) {
  return estimate ? Estimates::Only : session.show_partial ? Estimates::First : Estimates::None;
}

PositionList positions_given(const std::string& text, Session& session) {
  return trimmed(text).empty() ? PositionList{}
                               : PositionList::parse(text, session.architecture().n_ctx);
}

void list_query_and_key(Parameters& p, std::string& query, std::string& key) {
  p("query-at", query, "The position that looks, by name or number (default: END)")
      .shown_as("POSITION");
  p("key-at", key, "The position looked at (default: a named one, or the first that differs)")
      .shown_as("POSITION");
}

std::string usual_key(const PromptTask& task) {
  if (const std::vector<std::string> names = task.position_names(); names.size() > 1)
    return names.front();
  const Index shortest = std::ranges::min_element(task.rows, {}, &PromptPair::length)->length();
  return std::to_string(std::min(first_difference(task.rows.front()), shortest - 1));
}

void resolve_query_and_key(std::string& query, std::string& key, Session& session) {
  const PromptTask& task = *session.prompt_task();
  const std::vector<std::string> names = task.position_names();
  if (query.empty()) query = kEndPosition;
  if (key.empty()) key = usual_key(task);
  for (std::string* given : {&query, &key}) {
    for (const PromptPair& row : task.rows) row.position(*given);
    const auto same = std::ranges::find(names, ascii_lower(trimmed(*given)), ascii_lower);
    if (same != names.end()) *given = *same;
  }
}

Json mean_json(Mean mean) {
  return {{"value", tidy(mean.value)}, {"standard_error", tidy(mean.error)}};
}

Json measurement_json(const Measurement& measured, Session& session) {
  const PromptTask& task = *session.prompt_task();
  Json out{{"n", task.size()},
           {"metric", key_of(task.metric)},
           {"positions", task.position_names()},
           {"left_out", task.left_out},
           {"warnings", measured.warnings()}};
  const auto add = [&](const std::string& key, Mean mean) {
    out[key] = tidy(mean.value);
    out[key == "clean" ? "standard_error" : key + "_standard_error"] = tidy(mean.error);
  };
  add("clean", average(measured.clean));
  add("accuracy", average(measured.correct));
  const bool has_corrupt = !std::isnan(measured.corrupt.front());
  if (has_corrupt) add("corrupt", average(measured.corrupt));
  if (!measured.is_changed) return out;
  add("after", average(measured.after));
  add("accuracy_after", average(measured.correct_after));
  if (has_corrupt) add("faithfulness", measured.faithfulness());
  return out;
}

std::string mean_text(Mean mean, int decimals) {
  if (std::isnan(mean.value)) return "–";
  return fmt::format("{:.{}f}", mean.value, decimals) +
         (std::isnan(mean.error) ? "" : fmt::format(" ± {:.{}f}", mean.error, decimals));
}

std::string measurement_text(const Measurement& measured, Session& session) {
  const PromptTask& task = *session.prompt_task();
  TextTable table{
      fmt::format(
          "{}: {} on {}{}", task.name(), phrase_for(task.metric), counted(task.size(), "row"),
          task.left_out.empty() ? "" : ", " + grouped(std::ssize(task.left_out)) + " left out"),
      {{"", "mean", "standard error"}}};
  const auto add = [&](const char* name, Mean mean) {
    if (!std::isnan(mean.value))
      table.rows.push_back({name, mean_text({mean.value}), mean_text({mean.error})});
  };
  add("clean", average(measured.clean));
  add("corrupt", average(measured.corrupt));
  add("accuracy", average(measured.correct));
  if (measured.is_changed) {
    add("after", average(measured.after));
    add("accuracy after", average(measured.correct_after));
    add("faithfulness", measured.faithfulness());
  }
  return to_text(table);
}

LogitParts LogitParts::means_of(const TaskBreakdowns& rows) {
  LogitParts parts{{rows.now.front().means()}, rows};
  if (!rows.before.empty()) parts.before = rows.before.front().means();
  return parts;
}

void resolve_for_text_or_task(AnswerOptions& target, Session& session) {
  TaskSource& task = session.inputs.task;
  if (!task.is_given()) return target.resolve(session);
  refuse_if(target.position.has_value(),
            "--position goes with one text. A task's answers follow its prompts");
  refuse_if(task.built_in && !(target.answer + target.versus).empty(),
            "a built-in task has its own answers");
  std::tie(task.answer, task.versus, task.by_id) =
      std::tie(target.answer, target.versus, target.by_id);
}

LogitParts logit_parts(const AnswerOptions& target, std::optional<Index> mlp, Session& session) {
  if (session.inputs.task.is_given()) {
    if (std::ranges::any_of(session.prompt_task()->rows, &PromptPair::has_long_answer))
      session.note(
          "Attribution takes only each answer's first token, so its total is not the task's "
          "metric.");
    const auto show = [&](const TaskBreakdowns& so_far) {
      if (session.wants_partial())
        session.show_partial(std::make_shared<const LogitParts>(LogitParts::means_of(so_far)));
    };
    return LogitParts::means_of(
        with_warnings(attribute_task(session.experiment(), mlp, session.task, show), session));
  }
  const LogitContrast contrast(target.logit(session));
  if (mlp) session.run({.sites = neuron_sites(session.architecture(), *mlp), .traced = true});
  return {session.compared([&](const Trace& trace) {
    return mlp ? attribute_neurons(trace, contrast, *mlp) : attribute_sets(trace, contrast);
  })};
}

Json logit_parts_json(const LogitParts& parts, const AnswerOptions& target, Session& session) {
  Json out = parts.rows ? measurement_json(parts.rows->measured, session) : target.to_json(session);
  out.update({{"total", tidy(parts.now.total)},
              {"remainder", tidy(parts.now.remainder())},
              {"components", parts_json(parts.now, parts.before ? &*parts.before : nullptr,
                                        parts.rows.has_value())}});
  if (parts.rows) out["total_standard_error"] = tidy(parts.now.total_error);
  if (parts.before) out["total_before"] = tidy(parts.before->total);
  return out;
}

std::string logit_parts_text(Json json, const LogitParts& parts, Index top, Session& session) {
  if (!parts.rows) return to_ranked_tables(std::move(json), {"components"}, top);
  const Json shared = measurement_json(parts.rows->measured, session);
  for (const auto& entry : shared.items()) json.erase(entry.key());
  return measurement_text(parts.rows->measured, session) + "\n" +
         to_ranked_tables(std::move(json), {"components"}, top);
}

}  // namespace residua
