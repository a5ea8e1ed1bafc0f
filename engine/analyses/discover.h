#pragma once

#include "engine/analyses/request/task_options.h"
#include "engine/paths/discovery/discovery.h"

namespace residua {

struct DiscoverAnalysis {
  static constexpr About about{"discover",
                               "Find a task's circuit: score every edge, and run the largest",
                               {.model = true, .task = true},
                               kWritesFigureOrJson};

  enum class Figure { Diagram, Curve, Edges };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>(
        {{Diagram, "diagram"}, {Curve, "curve"}, {Edges, "edges"}});
  }

  EdgeMethod method = EdgeMethod::IntegratedGradients;
  Index steps = EdgeScoreRequest{}.steps;
  std::optional<Index> top;
  bool curve = false;
  Index shown = 50;
  std::vector<std::string> groups;
  std::vector<std::string> notes;
  Figure figure = Figure::Diagram;

  void parameters(Parameters& p) {
    p("method", method,
      "eap-ig averages the gradient between the prompts; eap takes the clean run's");
    p("steps", steps, "For eap-ig: how many runs the gradient is averaged over").range(1, 100);
    p("top", top,
      "The circuit is this many of the largest edges (default: the fewest on the curve that reach "
      "a "
      "faithfulness of 0.85)")
        .range(0, 1'000'000'000);
    p("curve", curve, "With --top: measure the whole faithfulness curve too");
    p("shown", shown, "How many of the circuit's edges are drawn or printed")
        .range(1, 200)
        .presentation();
    p("group", groups,
      "Draw some heads and MLPs as one node, as in 'Name movers: L9H9, L9H6'; may be repeated")
        .shown_as("GROUP")
        .naming_parts()
        .presentation();
    p("note", notes,
      "Words to draw beside a head's name, as in 'L9H9: name mover'; may be repeated")
        .shown_as("NOTE")
        .presentation();
    list_figure(p, figure);
  }

  void resolve(Session& session);
  Discovery run(Session& session) const;
  Provenance provenance(const Discovery&, Session& session) const;

  /// How many edges the circuit has.
  Index size_in(const Discovery& found) const { return top.value_or(found.circuit_size()); }
  /// Throws unless each group has a name and members of its own.
  std::vector<CircuitGroup> named_groups(const Architecture& architecture) const;

  std::map<HeadId, std::string> notes_by_head(const Architecture& architecture) const;

  Json to_json(const Discovery& found, Session& session) const;
  std::string to_terminal(const Discovery& found, Session& session) const;
};

}  // namespace residua
