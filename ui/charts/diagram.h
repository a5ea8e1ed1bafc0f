#pragma once

#include "ui/charts/figure.h"

namespace residua::ui {

struct DiagramNode {
  enum class Shape {
    Round,
    Square,
    Group,     ///< With a heavy border.
    Text,      ///< With no box, as for a token.
    Leftover,  ///< With a dashed border.
  };

  QString
      key;  ///< Its name as a part, which annotations use. If that is a head's label, it is one.
  QString name;
  QString note;    ///< Drawn with the name, if there is room.
  QString detail;  ///< For the pointer.
  Shape shape = Shape::Round;
  Index row = 0;
  std::optional<Index> column;  ///< With none, the layout finds its place in the row.
  float value = NAN;            ///< It is shaded by this.
};

constexpr auto choices_of(DiagramNode::Shape) {
  using enum DiagramNode::Shape;
  return std::to_array<Choice<DiagramNode::Shape>>({{Round, "round"},
                                                    {Square, "square"},
                                                    {Group, "group"},
                                                    {Text, "text"},
                                                    {Leftover, "leftover"}});
}

struct DiagramEdge {
  QString key;
  QString detail;
  Index from = 0;
  Index to = 0;
  std::optional<HeadInput> port;  ///< The input at which it ends.
  float weight = 0;
};

struct DiagramRow {
  QString label;  ///< On the left.
  QString aside;  ///< On the right.
};

struct Diagram {
  std::vector<DiagramRow> rows;  ///< From the bottom up.
  std::vector<DiagramNode> nodes;
  std::vector<DiagramEdge> edges;
  QString raises;  ///< What a positive edge does, for the legend.
  QString lowers;
  QString footnote;
  /// In place of the columns from, to, input, weight.
  std::function<void(CsvWriter&)> write_data;
};

/// Nodes in rows, joined by signed edges that run upwards. Its nodes can be dragged.
FigurePtr diagram_chart(Caption caption, Diagram diagram);

}  // namespace residua::ui
