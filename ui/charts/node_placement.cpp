#include "ui/charts/node_placement.h"

#include <QLineF>
#include <limits>

#include "engine/core/random.h"

namespace residua::ui {
namespace {

constexpr double kNodeGap = 8;

// Tries each node at each of some places in turn, and keeps what lowers the cost.
class NodePlacer {
 public:
  NodePlacer(const Diagram& diagram, std::vector<QRectF>& boxes, std::vector<NodeShelf> shelves,
             double width)
      : diagram_(diagram),
        boxes_(boxes),
        shelves_(std::move(shelves)),
        shelf_of_(boxes.size()),
        width_(width) {
    float largest = 0;
    for (const DiagramEdge& edge : diagram.edges)
      largest = std::max(largest, std::abs(edge.weight));
    for (const DiagramEdge& edge : diagram.edges)
      strengths_.push_back(0.2 +
                           (largest > 0 ? 2 * std::pow(std::abs(edge.weight) / largest, 0.7) : 0));
    for (const NodeShelf& shelf : shelves_) {
      for (const Index node : shelf.nodes) shelf_of_[node] = &shelf;
    }
  }

  void run() {
    constexpr int kSweeps = 5;
    // A large diagram is too tangled for more starts to repay their time.
    const int starts = diagram_.edges.size() > 150 ? 1 : diagram_.edges.size() > 70 ? 3 : 10;
    Random random(0);
    std::vector<QRectF> best = boxes_;
    double least = std::numeric_limits<double>::infinity();
    for (int start = 0; start < starts; ++start) {
      for_each_node([&](Index node) { move(node, random.uniform(0, 1)); });
      for (int sweep = 0; sweep < kSweeps; ++sweep)
        for_each_node([&](Index node) { improve(node); });
      for (const NodeShelf& shelf : shelves_) separate(shelf);
      double total = 0;
      for_each_node([&](Index node) { total += cost_of(node); });
      if (total >= least) continue;
      least = total;
      best = boxes_;
    }
    boxes_ = best;
  }

 private:
  void for_each_node(const std::function<void(Index)>& use) const {
    for (const NodeShelf& shelf : shelves_) std::ranges::for_each(shelf.nodes, use);
  }

  void move(Index node, double share) {
    const NodeShelf& shelf = *shelf_of_[node];
    boxes_[node].moveLeft(shelf.left + share * (shelf.right - shelf.left - boxes_[node].width()));
  }

  void improve(Index node) {
    constexpr int kPlaces = 24;
    double best = boxes_[node].left();
    double least = cost_of(node);
    for (int place = 0; place <= kPlaces; ++place) {
      move(node, static_cast<double>(place) / kPlaces);
      if (const double cost = cost_of(node); cost < least) {
        least = cost;
        best = boxes_[node].left();
      }
    }
    boxes_[node].moveLeft(best);
  }

  // Pushes apart any boxes that still overlap. A shelf that is too full shares out the overlap.
  void separate(const NodeShelf& shelf) {
    std::vector<Index> row = shelf.nodes;
    std::ranges::sort(row, {},
                      [&](Index node) { return std::pair(boxes_[node].center().x(), node); });
    double spare = shelf.right - shelf.left;
    for (const Index node : row) spare -= boxes_[node].width();
    const double gap =
        std::min(kNodeGap, spare / std::max(static_cast<double>(row.size()) - 1, 1.0));
    for (std::size_t i = 1; i < row.size(); ++i)
      boxes_[row[i]].moveLeft(std::max(boxes_[row[i]].left(), boxes_[row[i - 1]].right() + gap));
    double limit = shelf.right;
    for (auto node = row.rbegin(); node != row.rend(); ++node) {
      boxes_[*node].moveRight(std::min(boxes_[*node].right(), limit));
      limit = boxes_[*node].left() - gap;
    }
  }

  QLineF line_of(const DiagramEdge& edge) const {
    return {boxes_[edge.from].center(), boxes_[edge.to].center()};
  }

  bool passes_through(const DiagramEdge& edge, const QLineF& line, Index node) const {
    const QRectF& box = boxes_[node];
    const double along = (box.center().y() - line.y1()) / line.dy();
    return node != edge.from && node != edge.to && along > 0 && along < 1 &&
           std::abs(line.pointAt(along).x() - box.center().x()) < box.width() / 2 + kNodeGap;
  }

  double cost_of_edge(Index number) const {
    const DiagramEdge& edge = diagram_.edges[number];
    const QLineF line = line_of(edge);
    const double across = std::abs(line.dx()) / width_;
    // A nearly level edge is the hardest to follow.
    double cost = 9 * across * across * (1 + 80 / (20 + std::abs(line.dy())));
    for (Index node = 0; node < std::ssize(boxes_); ++node)
      cost += passes_through(edge, line, node) ? 1.5 : 0;
    for (Index i = 0; i < std::ssize(diagram_.edges); ++i) {
      const DiagramEdge& other = diagram_.edges[i];
      const bool meet = other.from == edge.from || other.to == edge.to || other.from == edge.to ||
                        other.to == edge.from;
      if (!meet && line.intersects(line_of(other)) == QLineF::BoundedIntersection)
        cost += 0.6 * strengths_[i];
    }
    return cost * strengths_[number];
  }

  double cost_of(Index node) const {
    const QRectF& box = boxes_[node];
    const NodeShelf& shelf = *shelf_of_[node];
    const double off_centre = (box.center().x() - (shelf.left + shelf.right) / 2) / width_;
    double cost = off_centre * off_centre;
    for (const Index other : shelf.nodes) {
      const double overlap = std::min(box.right(), boxes_[other].right()) -
                             std::max(box.left(), boxes_[other].left()) + kNodeGap;
      if (other != node && overlap > 0) cost += 10 + overlap;
    }
    for (Index i = 0; i < std::ssize(diagram_.edges); ++i) {
      const DiagramEdge& edge = diagram_.edges[i];
      if (edge.from == node || edge.to == node) {
        cost += cost_of_edge(i);
      } else if (passes_through(edge, line_of(edge), node)) {
        cost += 1.5 * strengths_[i];
      }
    }
    return cost;
  }

  const Diagram& diagram_;
  std::vector<QRectF>& boxes_;
  const std::vector<NodeShelf> shelves_;
  std::vector<const NodeShelf*> shelf_of_;  // each node's
  double width_;
  std::vector<double> strengths_;  // of each edge
};

}  // namespace

void place_nodes(const Diagram& diagram, std::vector<QRectF>& boxes, std::vector<NodeShelf> shelves,
                 double width) {
  // Past this, the search would hold up the window, and no placement could untangle the edges.
  constexpr std::size_t kMostEdgesWeighed = 200;
  Diagram strongest = diagram;
  strongest.edges.resize(std::min(strongest.edges.size(), kMostEdgesWeighed));
  NodePlacer(strongest, boxes, std::move(shelves), width).run();
}

}  // namespace residua::ui
