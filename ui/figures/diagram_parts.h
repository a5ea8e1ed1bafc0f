#pragma once

#include "engine/paths/discovery/edge_space.h"
#include "engine/units/labels.h"
#include "ui/charts/diagram.h"

/// What the diagrams of a circuit and of a neuron graph have alike.
namespace residua::ui {

/// The key of a group's node.
inline QString group_key(const std::string& name) { return "group:" + qt(name); }
/// The key of a circuit's edge: "L9H9>L11H10.q".
inline QString edge_key(const StreamEdge& edge) {
  return qt(end_label(edge.from) + ">" + end_label(edge.to));
}

/// A unit's label, marked if a language model wrote it.
QString label_text(const Label& label);

/// Gathers nodes, each at a layer, and edges between them. Edges with the same ends are summed.
class DiagramBuilder {
 public:
  /// Returns its number. A node whose key is there already is left as it was.
  Index add_node(DiagramNode node, Index layer);
  /// An edge from a node to itself is left out.
  void add_edge(DiagramEdge edge);
  bool has(const QString& key) const { return numbers_.contains(key); }

  /// Each layer gets a row, and another if an edge stays within it. Those from 0 to `n_layers - 1`
  /// are numbered. A sum of edges is described by `quantity`.
  Diagram finish(Index n_layers, const QString& quantity,
                 const std::map<Index, QString>& asides = {});

 private:
  Diagram diagram_;
  std::vector<Index> layers_;
  std::vector<Index> summed_;  // how many edges each one stands for
  std::map<QString, Index> numbers_;
};

}  // namespace residua::ui
