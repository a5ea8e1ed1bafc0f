#pragma once

#include <QRectF>
#include <vector>

#include "ui/charts/diagram.h"

namespace residua::ui {

/// Some nodes that stand side by side, and the room that they share.
struct NodeShelf {
  double left = 0;
  double right = 0;
  std::vector<Index> nodes;
};

/// Moves each shelf's boxes along it, so that strong edges are short, seldom cross, and keep clear
/// of other nodes. `width` is the diagram's, whose edges must be in order of size, the largest
/// first.
void place_nodes(const Diagram& diagram, std::vector<QRectF>& boxes, std::vector<NodeShelf> shelves,
                 double width);

}  // namespace residua::ui
