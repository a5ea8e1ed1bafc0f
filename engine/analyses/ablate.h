#pragma once

#include "engine/analyses/request/task_options.h"
#include "engine/paths/tasks/ablation.h"

namespace residua {

struct AblateAnalysis {
  static constexpr About about{"ablate", "Ablate each head and MLP in turn, over a task",
                               kReadsTask};

  Ablation ablation = Ablation::Mean;
  std::string at;
  Index top = 15;
  CellFigure figure = CellFigure::Map;
  bool estimate = false;

  void parameters(Parameters& p) {
    p("ablate", ablation, "What stands in for whatever is ablated");
    p("at", at, "Only at these positions, as in END or S2,4-6").shown_as("POSITIONS");
    list_estimate(p, estimate);
    list_top(p, top).presentation();
    list_figure(p, figure);
  }

  std::vector<AblationCell> cells(Session& session) const {
    return each_component(session.architecture(), positions_given(at, session));
  }

  void resolve(Session& session) const { cells(session); }

  Sweep run(Session& session) const {
    const Experiment experiment = CircuitChoice{{}, ablation}.experiment(session);
    return with_warnings(ablate_in_turn(experiment, cells(session), session.task,
                                        session.on_partial(), estimates_for(estimate, session)),
                         session);
  }

  Json components_json(const Sweep& sweep, Session& session) const {
    Json list = Json::array();
    for (const AblationCell& cell : cells(session)) {
      const Mean change = average(changes_by(sweep, std::ssize(list)));
      list.emplace_back(mean_json(change))["name"] = cell.members.front().name();
    }
    return list;
  }

  Json to_json(const Sweep& sweep, Session& session) const {
    Json out = measurement_json(sweep.measured, session);
    out.update({{"ablate", key_of(ablation)}, {"components", components_json(sweep, session)}});
    if (estimate) out["estimate"] = true;
    return out;
  }

  std::string to_terminal(const Sweep& sweep, Session& session) const {
    return measurement_text(sweep.measured, session) +
           (estimate ? "\nThe estimated change" : "\nThe change") +
           " in the metric when each is ablated:\n" +
           to_ranked_tables({{"components", components_json(sweep, session)}}, {"components"}, top);
  }
};

}  // namespace residua
