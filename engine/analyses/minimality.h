#pragma once

#include "engine/analyses/request/task_options.h"
#include "engine/paths/selection.h"
#include "engine/paths/tasks/ablation.h"

namespace residua {

struct MinimalityAnalysis {
  static constexpr About about{"minimality",
                               "The faithfulness that a circuit loses without each of its members",
                               kReadsTask};

  CircuitChoice circuit;

  void parameters(Parameters& p) { circuit.parameters(p).required(); }

  std::vector<AblationCell> cells(Session& session) const {
    return each_member_and_group(TaskCircuit::parse(circuit.keep, session.architecture()));
  }

  void resolve(Session& session) const { circuit.resolve(session); }

  Sweep run(Session& session) const {
    return with_warnings(ablate_in_turn(circuit.experiment(session), cells(session), session.task,
                                        session.on_partial()),
                         session);
  }

  Json lists_json(const Sweep& sweep, Session& session) const {
    Json out{{"members", Json::array()}, {"groups", Json::array()}};
    const std::vector<AblationCell> all = cells(session);
    for (Index i = 0; i < std::ssize(all); ++i) {
      const Mean lost = sweep.measured.share_of_gap(losses_by(sweep, i));
      const Mean without = sweep.values.mean(i);
      out[all[i].members.size() > 1 ? "groups" : "members"].push_back(
          {{"name", spell_selection(all[i].members, session.architecture())},
           {"group", all[i].name},
           {"faithfulness_lost", tidy(lost.value)},
           {"standard_error", tidy(lost.error)},
           {"without", tidy(without.value)},
           {"without_standard_error", tidy(without.error)}});
    }
    return out;
  }

  Json to_json(const Sweep& sweep, Session& session) const {
    Json out = measurement_json(sweep.measured, session);
    out.update(lists_json(sweep, session));
    return out;
  }

  std::string to_terminal(const Sweep& sweep, Session& session) const {
    std::string text = measurement_text(sweep.measured, session);
    const Json lists = lists_json(sweep, session);
    for (const char* key : {"members", "groups"}) {
      if (!lists[key].empty())
        text += "\n" + to_text(table_of(key, lists[key],
                                        {"group", "name", "faithfulness_lost", "standard_error"}));
    }
    return text;
  }
};

}  // namespace residua
