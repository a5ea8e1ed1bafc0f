#pragma once

#include "engine/analyses/request/options.h"
#include "engine/paths/discovery/unit_graph.h"

namespace residua {

/// Some nodes of a graph that are drawn as one, and scaled together.
struct NodeGroup : UnitScaling {
  std::string name;

  /// Reads "Plural: L10N1318@5, L11N627@5 * 2". With no factor, the group is ablated.
  static NodeGroup parse(const std::string& line, const Architecture& architecture);
  std::string spelling() const;
  /// The summed attribution of those members that are among the graph's nodes.
  float attribution_in(const UnitGraph& graph) const;
};

struct GraphAnalysis {
  static constexpr About about{"graph",
                               "The neurons or features that carry one prediction, and their edges",
                               kReadsText, kWritesFigureOrJson};

  enum class Figure { Diagram, Nodes, Node };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>({{Diagram, "diagram"}, {Nodes, "nodes"}, {Node, "node"}});
  }

  AnswerOptions target;
  Index top = 24;
  std::string space = kNeuronSpace;
  Index shown = 50;
  std::vector<std::string> groups;
  std::string node;
  Figure figure = Figure::Diagram;

  void parameters(Parameters& p) {
    target.parameters(p);
    p("top", top, "How many nodes the graph has").range(1, 1000);
    p("space", space, "The space of the nodes").shown_as("KEY");
    p("shown", shown, "How many edges are drawn").range(1, 500).presentation();
    p("group", groups,
      "Draw some nodes as one and measure their ablation, as in 'Plural: L10N1318@5, L11N627@5'; "
      "end it with '* 2' to scale them instead; may be repeated")
        .shown_as("GROUP")
        .presentation();
    p("node", node, "For --figure node: a node, or a group's name (default: the target)")
        .shown_as("LnNn@POSITION")
        .presentation();
    list_figure(p, figure);
  }

  void resolve(Session& session);
  UnitGraph run(Session& session) const;
  Provenance provenance(const UnitGraph&, Session& session) const;

  GraphRequest request(Session& session) const;
  /// Throws unless each has a name and members of its own, at positions that the graph covers.
  std::vector<NodeGroup> named_groups(Session& session) const;
  /// What each of those groups really does.
  std::vector<ScaledOutcome> outcomes(const std::vector<NodeGroup>& of, Session& session) const;

  Json to_json(const UnitGraph& graph, Session& session) const;
  std::string to_terminal(const UnitGraph& graph, Session& session) const;
};

}  // namespace residua
