#include "ui/figures/diagram_parts.h"

#include "engine/core/strings.h"

namespace residua::ui {

QString label_text(const Label& label) {
  return qt(printable(label.label)) +
         (label.by_model && !label.label.empty() ? " (model-labelled)" : "");
}

Index DiagramBuilder::add_node(DiagramNode node, Index layer) {
  const auto [entry, is_new] = numbers_.try_emplace(node.key, std::ssize(diagram_.nodes));
  if (is_new) {
    diagram_.nodes.push_back(std::move(node));
    layers_.push_back(layer);
  }
  return entry->second;
}

void DiagramBuilder::add_edge(DiagramEdge edge) {
  if (edge.from == edge.to) return;
  const auto same = std::ranges::find_if(diagram_.edges, [&](const DiagramEdge& other) {
    return std::tie(other.from, other.to, other.port) == std::tie(edge.from, edge.to, edge.port);
  });
  if (same == diagram_.edges.end()) {
    diagram_.edges.push_back(std::move(edge));
    summed_.push_back(1);
  } else {
    same->weight += edge.weight;
    ++summed_[same - diagram_.edges.begin()];
  }
}

Diagram DiagramBuilder::finish(Index n_layers, const QString& quantity,
                               const std::map<Index, QString>& asides) {
  std::vector<std::pair<Index, bool>> places;
  places.reserve(layers_.size());
  for (const Index layer : layers_) places.emplace_back(layer, false);
  for (std::size_t i = 0; i < diagram_.edges.size(); ++i) {
    DiagramEdge& edge = diagram_.edges[i];
    if (layers_[edge.from] == layers_[edge.to]) places[edge.to].second = true;
    if (summed_[i] > 1)
      edge.detail = QString("%1 → %2\n%3  %4, summed over %5 edges\nThe largest is %6")
                        .arg(diagram_.nodes[edge.from].name, diagram_.nodes[edge.to].name, quantity,
                             significant(edge.weight, 4), QString::number(summed_[i]),
                             edge.detail.section('\n', 0, 0));
  }
  std::map<std::pair<Index, bool>, Index> rows;
  for (const auto& place : places) rows[place] = 0;
  std::optional<Index> last;
  for (auto& [place, row] : rows) {
    const Index layer = place.first;
    const bool is_first = std::exchange(last, layer) != layer;
    row = std::ssize(diagram_.rows);
    diagram_.rows.push_back({layer >= 0 && layer < n_layers ? QString::number(layer) : "",
                             is_first && asides.contains(layer) ? asides.at(layer) : ""});
  }
  for (std::size_t i = 0; i < places.size(); ++i) diagram_.nodes[i].row = rows.at(places[i]);
  return std::move(diagram_);
}

}  // namespace residua::ui
