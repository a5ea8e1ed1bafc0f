#pragma once

#include "ui/charts/diagram.h"
#include "ui/charts/legend.h"
#include "ui/charts/node_placement.h"

namespace residua::ui {

/// Where the parts of a diagram go in one frame, before any node is dragged.
class DiagramLayout {
 public:
  static constexpr double kPortRadius = 5.5;

  /// With `places` false, only `least_height` is worked out.
  DiagramLayout(const Diagram& diagram, const Frame& frame, bool places = true);

  static QFont name_font(const Theme& theme) { return theme.font(theme.type.tick_size, true); }
  static QFont note_font(const Theme& theme);
  static Legend legend(const Diagram& diagram, const Theme& theme, double width);

  QRectF area;  ///< Of the nodes.
  std::vector<QRectF> boxes;
  std::vector<QString> names;  ///< As far as each has room.
  std::vector<QString> notes;
  bool stacks_notes = false;         ///< A note stands under its name, and not after it.
  bool is_crowded = false;           ///< Some boxes overlap.
  std::vector<QRectF> bands;         ///< Of the rows.
  std::vector<double> column_edges;  ///< Between one column and the next.
  QStringList footnote;
  double least_height = 0;

 private:
  void size_nodes(const Diagram& diagram, const Frame& frame);
  void size_nodes_with(const Diagram& diagram, const Frame& frame, double note_room);
  bool fits(const Diagram& diagram) const;
  void fill_columns(const Diagram& diagram, const Theme& theme);
  void stack_rows(const Diagram& diagram, const Frame& frame, double foot);

  std::vector<NodeShelf> shelves_;
  std::vector<Index> lines_;  // each node's line, in a row that wraps
};

/// The centre of a port's badge, under its node.
QPointF port_centre(const QRectF& box, HeadInput port);
/// A curve for each edge, which goes round the other boxes where it can.
std::vector<QPainterPath> route_edges(const Diagram& diagram, const std::vector<QRectF>& boxes,
                                      const QRectF& area);

}  // namespace residua::ui
