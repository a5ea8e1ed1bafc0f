#include "ui/charts/diagram_layout.h"

#include <limits>
#include <map>
#include <numeric>

#include "ui/charts/painting.h"

namespace residua::ui {
namespace {

constexpr double kBoxPadding = 5;
constexpr double kBoxGap = 4;
constexpr double kLeastRowGap = 13;
constexpr double kMostRowGap = 64;
constexpr double kWidestName = 130;
constexpr double kWidestNote = 130;
constexpr double kNarrowestNote = 34;

// The nodes of one column, by row.
struct DiagramColumn {
  std::map<Index, std::vector<Index>> cells;
  double slot = 0;  // the width that one node takes
  Index fullest = 0;
  Index across = 1;
};

std::map<Index, DiagramColumn> columns_of(const Diagram& diagram,
                                          const std::vector<QRectF>& boxes) {
  std::map<Index, DiagramColumn> columns;
  for (Index i = 0; i < std::ssize(boxes); ++i) {
    const DiagramNode& node = diagram.nodes[i];
    if (!node.column) continue;
    DiagramColumn& column = columns[*node.column];
    column.cells[node.row].push_back(i);
    column.slot = std::max(column.slot, boxes[i].width() + kBoxGap);
    column.fullest = std::max(column.fullest, std::ssize(column.cells[node.row]));
  }
  return columns;
}

double width_of(const std::map<Index, DiagramColumn>& columns) {
  double width = 0;
  for (const auto& entry : columns)
    width += entry.second.slot * static_cast<double>(entry.second.across);
  return width;
}

// Edges with no port share the middle of a box's side, in the order of their other ends.
std::vector<double> spread_ends(const Diagram& diagram, const std::vector<QRectF>& boxes,
                                Index DiagramEdge::* own, Index DiagramEdge::* other) {
  std::vector<std::vector<Index>> by_node(boxes.size());
  for (Index i = 0; i < std::ssize(diagram.edges); ++i) by_node[diagram.edges[i].*own].push_back(i);
  std::vector<double> xs(diagram.edges.size());
  for (std::size_t node = 0; node < boxes.size(); ++node) {
    std::vector<Index>& edges = by_node[node];
    std::ranges::stable_sort(edges, {},
                             [&](Index i) { return boxes[diagram.edges[i].*other].center().x(); });
    const auto gaps = static_cast<double>(edges.size()) - 1;
    const double width = std::min(std::max(boxes[node].width() - 14, 0.0), 5 * gaps);
    for (std::size_t i = 0; i < edges.size(); ++i)
      xs[edges[i]] =
          boxes[node].center().x() + (gaps > 0 ? width * (static_cast<double>(i) / gaps - 0.5) : 0);
  }
  return xs;
}

// How far a curve's two control points are moved sideways.
struct CurveShift {
  double leaving;
  double arriving;
  double awkwardness;
};

// A slanting edge may turn early or late, and an upright one may bow. Neither hooks back on itself.
std::vector<CurveShift> shifts_to_try(QPointF offset) {
  const double dx = offset.x();
  std::vector<CurveShift> shifts{{0.1 * dx, -0.1 * dx, 0},
                                 {0.35 * dx, -0.35 * dx, 0.2},
                                 {0.6 * dx, 0, 0.4},
                                 {0, -0.6 * dx, 0.4},
                                 {dx, 0, 0.8},
                                 {0, -dx, 0.8}};
  const double most = 0.35 * std::abs(offset.y()) - 0.5 * std::abs(dx);
  for (const double bow : {14, -14, 28, -28, 45, -45, 70, -70}) {
    if (std::abs(bow) <= most) shifts.push_back({bow, bow, 0.3 + std::abs(bow) / 40});
  }
  return shifts;
}

QPainterPath curve_round_boxes(QPointF from, QPointF to, const DiagramEdge& edge,
                               const std::vector<QRectF>& boxes, const QRectF& area) {
  constexpr int kSamples = 40;
  const double rise = std::max(0.4 * (from.y() - to.y()), from.y() > to.y() ? 5.0 : 30.0);
  std::array<QPointF, 2> best;
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [leaving, arriving, awkwardness] : shifts_to_try(to - from)) {
    const auto control = [&](QPointF at) {
      return QPointF(std::clamp(at.x(), area.left(), area.right()),
                     std::clamp(at.y(), area.top(), area.bottom()));
    };
    const std::array controls{control(from + QPointF(leaving, -rise)),
                              control(to + QPointF(arriving, rise))};
    double cost = awkwardness;
    for (int i = 1; i < kSamples && cost < least; ++i) {
      const double t = static_cast<double>(i) / kSamples;
      const double s = 1 - t;
      const QPointF at =
          s * s * s * from + 3 * s * t * (s * controls[0] + t * controls[1]) + t * t * t * to;
      for (Index node = 0; node < std::ssize(boxes); ++node) {
        if (node != edge.from && node != edge.to && boxes[node].adjusted(-3, -2, 3, 8).contains(at))
          ++cost;
      }
    }
    if (cost >= least) continue;
    least = cost;
    best = controls;
  }
  QPainterPath path(from);
  path.cubicTo(best[0], best[1], to);
  return path;
}

}  // namespace

QFont DiagramLayout::note_font(const Theme& theme) {
  return theme.font(std::max(theme.type.tick_size - 1, Typeface::kSmallestSize));
}

Legend DiagramLayout::legend(const Diagram& diagram, const Theme& theme, double width) {
  return {{{diagram.raises, signed_color(theme, 0.8)}, {diagram.lowers, signed_color(theme, -0.8)}},
          theme,
          width};
}

DiagramLayout::DiagramLayout(const Diagram& diagram, const Frame& frame, bool places) {
  const Theme& theme = frame.theme;
  double left = 0;
  double right = 0;
  for (const DiagramRow& row : diagram.rows) {
    left = std::max(left, text_width(theme.tick_font(), row.label));
    right = std::max(right, text_width(note_font(theme), row.aside));
  }
  left += line_height(theme.font(Typeface::kAxisSize)) + 10;
  area = {left, 2, std::max(frame.size.width() - left - right - 8, 40.0), 0};
  footnote = diagram.footnote.isEmpty()
                 ? QStringList()
                 : wrapped(note_font(theme), diagram.footnote, frame.size.width() - 4, 4);
  size_nodes(diagram, frame);
  fill_columns(diagram, theme);
  stack_rows(diagram, frame,
             8 + legend(diagram, theme, frame.size.width()).size().height() +
                 static_cast<double>(footnote.size()) * line_height(note_font(theme)));
  if (!places) return;
  std::map<Index, NodeShelf> rows;
  for (Index i = 0; i < std::ssize(boxes); ++i) {
    if (!diagram.nodes[i].column)
      rows.try_emplace(diagram.nodes[i].row, NodeShelf{area.left(), area.right()})
          .first->second.nodes.push_back(i);
  }
  for (const auto& entry : rows) shelves_.push_back(entry.second);
  place_nodes(diagram, boxes, shelves_, area.width());
}

// Notes follow their names if all rows have room. Otherwise they go under them, and are cut to fit.
void DiagramLayout::size_nodes(const Diagram& diagram, const Frame& frame) {
  const bool has_columns = std::ranges::any_of(
      diagram.nodes, [](const DiagramNode& node) { return node.column.has_value(); });
  stacks_notes = has_columns;
  size_nodes_with(diagram, frame, has_columns ? kWidestNote / 2 : kWidestNote);
  if (fits(diagram) && (has_columns || area.width() > 420)) return;
  stacks_notes = true;
  for (const double room : {100.0, 80.0, 64.0, 48.0, kNarrowestNote, 0.0}) {
    size_nodes_with(diagram, frame, room);
    if (fits(diagram)) return;
  }
}

void DiagramLayout::size_nodes_with(const Diagram& diagram, const Frame& frame, double note_room) {
  const Theme& theme = frame.theme;
  boxes.clear();
  names.clear();
  notes.clear();
  for (const DiagramNode& node : diagram.nodes) {
    const bool is_text = node.shape == DiagramNode::Shape::Text;
    const QFont font = is_text ? theme.tick_font() : name_font(theme);
    const auto label = frame.annotation.labels.find(node.key);
    const QString& note = label != frame.annotation.labels.end() ? label->second : node.note;
    // A node that has no column always has room for its note.
    const double room = node.shape == DiagramNode::Shape::Leftover ? kWidestNote : note_room;
    names.push_back(
        elided(font, node.name, node.column ? std::max(note_room, 48.0) + 16 : kWidestName));
    notes.push_back(room > 0 ? elided(note_font(theme), note, room) : QString());
    QSizeF size(text_width(font, names.back()), line_height(font) + 4);
    const double more = text_width(note_font(theme), notes.back());
    if (!notes.back().isEmpty())
      size = stacks_notes ? QSizeF(std::max(size.width(), more),
                                   size.height() + line_height(note_font(theme)))
                          : size + QSizeF(more + kBoxPadding, 0);
    boxes.emplace_back(QPointF(), size + QSizeF(is_text ? 2 : 2 * kBoxPadding, 0));
  }
  for (const DiagramEdge& edge : diagram.edges) {
    if (edge.port) boxes[edge.to].setWidth(std::max(boxes[edge.to].width(), 7 * kPortRadius));
  }
}

bool DiagramLayout::fits(const Diagram& diagram) const {
  std::vector<double> widths(diagram.rows.size(), -kBoxGap);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (!diagram.nodes[i].column) widths[diagram.nodes[i].row] += boxes[i].width() + kBoxGap;
  }
  return std::max(std::ranges::max(widths), width_of(columns_of(diagram, boxes))) <= area.width();
}

// Spare width goes to the columns whose rows would wrap the most.
void DiagramLayout::fill_columns(const Diagram& diagram, const Theme& theme) {
  is_crowded = !fits(diagram);
  lines_.assign(boxes.size(), 0);
  std::map<Index, DiagramColumn> columns = columns_of(diagram, boxes);
  if (columns.empty()) return;
  const auto need = [&](const auto& entry) {
    const DiagramColumn& column = entry.second;
    const bool can_grow =
        column.across < column.fullest && width_of(columns) + column.slot <= area.width();
    return can_grow ? static_cast<double>(column.fullest) / static_cast<double>(column.across) : 0;
  };
  for (auto next = std::ranges::max_element(columns, {}, need); need(*next) > 0;
       next = std::ranges::max_element(columns, {}, need))
    ++next->second.across;

  const double scale = area.width() / width_of(columns);
  double left = area.left();
  for (const auto& [number, column] : columns) {
    const double width = column.slot * static_cast<double>(column.across) * scale;
    for (const auto& [row, nodes] : column.cells) {
      for (Index i = 0; i < std::ssize(nodes); ++i) {
        lines_[nodes[i]] = i / column.across;
        if (diagram.nodes[nodes[i]].shape == DiagramNode::Shape::Text) {
          QRectF& box = boxes[nodes[i]];
          box.setWidth(std::min(box.width(), std::max(width - 2, 1.0)));
          box.moveLeft(left + (width - box.width()) / 2);
          names[nodes[i]] = elided(theme.tick_font(), names[nodes[i]], box.width());
          notes[nodes[i]] =
              text_width(note_font(theme), notes[nodes[i]]) <= box.width() ? notes[nodes[i]] : "";
          continue;
        }
        if (i % column.across == 0 || shelves_.empty())
          shelves_.push_back({left + 1, left + width - 1});
        shelves_.back().nodes.push_back(nodes[i]);
      }
    }
    if (left > area.left()) column_edges.push_back(left);
    left += width;
  }
}

void DiagramLayout::stack_rows(const Diagram& diagram, const Frame& frame, double foot) {
  const std::size_t count = diagram.rows.size();
  std::vector<double> line(count, line_height(frame.theme.tick_font()));
  std::vector<double> lines(count, 1);
  std::vector<double> under(count);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const Index row = diagram.nodes[i].row;
    line[row] = std::max(line[row], boxes[i].height() + kBoxGap);
    lines[row] = std::max(lines[row], static_cast<double>(lines_[i] + 1));
  }
  for (const DiagramEdge& edge : diagram.edges) {
    if (edge.port) under[diagram.nodes[edge.to].row] = 1.2 * kPortRadius;
  }
  const double filled = std::inner_product(line.begin(), line.end(), lines.begin(),
                                           std::reduce(under.begin(), under.end()));
  const double gaps = std::max(static_cast<double>(count) - 1, 1.0);
  least_height = area.top() + filled + (kLeastRowGap - kBoxGap) * gaps + foot;
  const double gap =
      std::min(kLeastRowGap - kBoxGap + std::max(frame.size.height() - least_height, 0.0) / gaps,
               kMostRowGap);
  bands.resize(count);
  double top = area.top();
  for (std::size_t row = count; row-- > 0;) {
    bands[row] = {area.left(), top, area.width(), line[row] * lines[row]};
    top = bands[row].bottom() + under[row] + gap;
  }
  area.setBottom(top - gap);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const Index row = diagram.nodes[i].row;
    boxes[i].moveTop(bands[row].top() + (static_cast<double>(lines_[i]) + 0.5) * line[row] -
                     boxes[i].height() / 2);
  }
}

QPointF port_centre(const QRectF& box, HeadInput port) {
  const double step = std::clamp(box.width() / 3.4, 2.1 * DiagramLayout::kPortRadius, 22.0);
  return {box.center().x() + step * (static_cast<int>(port) - 1),
          box.bottom() + DiagramLayout::kPortRadius - 2};
}

std::vector<QPainterPath> route_edges(const Diagram& diagram, const std::vector<QRectF>& boxes,
                                      const QRectF& area) {
  const std::vector<double> starts =
      spread_ends(diagram, boxes, &DiagramEdge::from, &DiagramEdge::to);
  const std::vector<double> ends =
      spread_ends(diagram, boxes, &DiagramEdge::to, &DiagramEdge::from);
  std::vector<QPainterPath> paths;
  for (const DiagramEdge& edge : diagram.edges) {
    const QRectF& box = boxes[edge.to];
    const QPointF to =
        edge.port ? port_centre(box, *edge.port) + QPointF(0, DiagramLayout::kPortRadius - 2)
                  : QPointF(ends[paths.size()], box.bottom());
    paths.push_back(
        curve_round_boxes({starts[paths.size()], boxes[edge.from].top()}, to, edge, boxes, area));
  }
  return paths;
}

}  // namespace residua::ui
