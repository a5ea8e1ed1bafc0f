#pragma once

#include "engine/analyses/request/task_options.h"
#include "engine/core/strings.h"
#include "engine/paths/selection.h"

namespace residua {

struct MeasureAnalysis {
  static constexpr About about{
      "measure", "A task's metric and accuracy, and a circuit's faithfulness", kReadsTask};

  enum class Figure { Means, Rows };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>({{Figure::Means, "means"}, {Figure::Rows, "rows"}});
  }

  CircuitChoice circuit;
  Figure figure = Figure::Means;

  void parameters(Parameters& p) {
    circuit.parameters(p);
    list_figure(p, figure);
  }

  void resolve(Session& session) const {
    circuit.resolve(session);
    refuse_if(circuit.keep.empty() && circuit.ablation != Ablation::Mean,
              "--ablate goes with --keep");
  }

  Measurement run(Session& session) const {
    Measurement measured = measure(circuit.experiment(session), session.task, session.on_partial());
    session.warn_about(measured);
    return measured;
  }

  /// "Keeping 26 heads, with mean ablation of 118 heads"
  std::string describe_circuit(Session& session) const {
    const TaskCircuit kept = TaskCircuit::parse(circuit.keep, session.architecture());
    const std::vector<Component> members = kept.members();
    std::vector<Component> others = kept.candidates(session.architecture());
    std::erase_if(others,
                  [&](const Component& each) { return std::ranges::count(members, each) > 0; });
    return "Keeping " + count_components(members) + ", with " +
           ascii_lower(label_of(circuit.ablation)) + " of " + count_components(others);
  }

  Json to_json(const Measurement& measured, Session& session) const {
    Json out = measurement_json(measured, session);
    out["values"] = tidy(measured.clean);
    out["corrupt_values"] = tidy(measured.corrupt);
    if (measured.is_changed) out["after_values"] = tidy(measured.after);
    for (const PromptPair& row : session.prompt_task()->rows) {
      Json positions;
      for (const NamedPosition& each : row.positions) positions[each.name] = each.position;
      out["rows"].push_back({{"clean", row.text.clean},
                             {"corrupt", row.text.corrupt},
                             {row.text.answer_is_id ? "answer_id" : "answer", row.text.answer},
                             {row.text.versus_is_id ? "versus_id" : "versus", row.text.versus},
                             {"template", row.text.template_name},
                             {"positions", positions}});
    }
    return out;
  }

  std::string to_terminal(const Measurement& measured, Session& session) const {
    return (circuit.keep.empty() ? "" : describe_circuit(session) + ".\n") +
           measurement_text(measured, session);
  }
};

}  // namespace residua
