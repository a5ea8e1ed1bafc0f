#include "ui/charts/diagram.h"

#include <QPainter>
#include <limits>
#include <mutex>
#include <set>

#include "ui/charts/diagram_layout.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr Index kMostDiagramParts = 2500;

// A layout, with its nodes where they have been dragged to.
struct DiagramScene {
  std::shared_ptr<const DiagramLayout> layout;
  std::map<QString, QPointF> moved;
  std::vector<QRectF> boxes;
  std::vector<QPainterPath> paths;
};

// A target's item counts the nodes first, and then the edges.
class DiagramFigure final : public Figure {
 public:
  DiagramFigure(Caption caption, Diagram diagram)
      : Figure(std::move(caption)),
        diagram_(std::move(diagram)),
        n_nodes_(std::ssize(diagram_.nodes)) {
    // Thin edges are drawn last, so that none is hidden.
    std::ranges::stable_sort(diagram_.edges, std::greater(),
                             [](const DiagramEdge& edge) { return std::abs(edge.weight); });
    for (const DiagramNode& node : diagram_.nodes)
      largest_value_ = std::fmax(largest_value_, std::abs(node.value));
    for (const DiagramEdge& edge : diagram_.edges) {
      if (diagram_.nodes[edge.from].shape != DiagramNode::Shape::Leftover)
        largest_weight_ = std::fmax(largest_weight_, std::abs(edge.weight));
    }
  }

  Json data() const override {
    const auto row_data = [](const DiagramRow& row) {
      return Json{{"label", row.label}, {"aside", row.aside}};
    };
    const auto node_data = [](const DiagramNode& node) {
      return Json{{"key", node.key},
                  {"name", node.name},
                  {"note", node.note},
                  {"detail", node.detail},
                  {"shape", key_of(node.shape)},
                  {"row", node.row},
                  {"column", or_null(node.column)},
                  {"value", node.value}};
    };
    const auto edge_data = [](const DiagramEdge& edge) {
      return Json{{"key", edge.key},
                  {"detail", edge.detail},
                  {"from", edge.from},
                  {"to", edge.to},
                  {"port", edge.port ? Json(key_of(*edge.port)) : Json()},
                  {"weight", edge.weight}};
    };
    return {{"kind", "diagram"},
            {"rows", array_of(diagram_.rows, row_data)},
            {"nodes", array_of(diagram_.nodes, node_data)},
            {"edges", array_of(diagram_.edges, edge_data)},
            {"raises", diagram_.raises},
            {"lowers", diagram_.lowers},
            {"footnote", diagram_.footnote}};
  }

  void write_data(CsvWriter& csv) const override {
    if (diagram_.write_data) return diagram_.write_data(csv);
    csv.row("from", "to", "input", "weight");
    for (const DiagramEdge& edge : diagram_.edges)
      csv.row(diagram_.nodes[edge.from].key.toStdString(),
              diagram_.nodes[edge.to].key.toStdString(), edge.port ? key_of(*edge.port) : "",
              edge.weight);
  }

  QSizeF natural_size() const override {
    return {640, 60 + 44 * static_cast<double>(diagram_.rows.size())};
  }
  double height_for(const Frame& frame) const override {
    return DiagramLayout(diagram_, frame, false).least_height;
  }
  double preferred_height(const Frame& frame) const override {
    const double more = diagram_.rows.size() > 8 ? (frame.size.width() < 420 ? 3 : 9) : 18;
    return height_for(frame) + more * static_cast<double>(diagram_.rows.size() - 1);
  }
  AxisTitles axis_titles() const override { return {.y = "Layer"}; }
  bool writes_labels() const override { return true; }
  QString omission(const Frame& frame) const override {
    return DiagramLayout(diagram_, frame, false).is_crowded
               ? "Its nodes have too little room. Make it wider, show fewer, or group some."
               : "";
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const auto scene = scene_in(frame);
    const Theme& theme = frame.theme;
    painter.setRenderHint(QPainter::Antialiasing);
    paint_margins(painter, *scene->layout, frame);
    painter.setBrush(Qt::NoBrush);
    for (std::size_t i = 0; i < diagram_.edges.size(); ++i) {
      const float weight = diagram_.edges[i].weight;
      const double strength = strength_of(weight);
      painter.setPen(QPen(
          with_opacity(signed_color(theme, std::copysign(0.8, weight)), 0.5 + 0.45 * strength),
          0.4 + (frame.size.width() < 420 ? 3.2 : 4.6) * strength, Qt::SolidLine, Qt::FlatCap));
      painter.drawPath(scene->paths[i]);
    }
    for (Index i = 0; i < n_nodes_; ++i) paint_node(painter, *scene, i, theme);
    std::set<std::pair<Index, HeadInput>> ports;
    for (const DiagramEdge& edge : diagram_.edges) {
      if (edge.port) ports.emplace(edge.to, *edge.port);
    }
    painter.setFont(theme.font(Typeface::kSmallestSize, true));
    for (const auto& [node, port] : ports) {
      const QPointF centre = port_centre(scene->boxes[node], port);
      painter.setPen(Qt::NoPen);
      painter.setBrush(theme.text);
      painter.drawEllipse(centre, DiagramLayout::kPortRadius, DiagramLayout::kPortRadius);
      painter.setPen(theme.surface);
      draw_text(painter, centre, label_of(port), Qt::AlignHCenter);
    }
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    constexpr int kSamples = 100;
    const auto scene = scene_in(frame);
    for (Index i = n_nodes_ - 1; i >= 0; --i) {
      if (scene->boxes[i].contains(point)) return target_of(i);
    }
    std::optional<Target> nearest;
    double least = 6;
    for (Index i = 0; i < std::ssize(scene->paths); ++i) {
      const QPainterPath& path = scene->paths[i];
      if (!path.controlPointRect().adjusted(-6, -6, 6, 6).contains(point)) continue;
      for (int sample = 0; sample <= kSamples; ++sample) {
        const double distance =
            QLineF(point, point_on(path, static_cast<double>(sample) / kSamples)).length();
        if (distance >= least) continue;
        least = distance;
        nearest = target_of(n_nodes_ + i);
      }
    }
    return nearest;
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    const std::optional<Index> item = item_of(target);
    if (!item) return {};
    const auto scene = scene_in(frame);
    const auto ends_at_port = [&](const DiagramEdge& edge) {
      return edge.port && edge.to == *item;
    };
    const double under =
        std::ranges::any_of(diagram_.edges, ends_at_port) ? 2 * DiagramLayout::kPortRadius - 1 : 1;
    if (*item < n_nodes_) return scene->boxes[*item].adjusted(-1, -1, 1, under);
    return {point_on(scene->paths[*item - n_nodes_], 0.5) - QPointF(2, 2), QSizeF(4, 4)};
  }

  QPainterPath lines_of(const Target& target, const Frame& frame) const override {
    QPainterPath lines;
    for (Index i = 0; target.item && i < std::ssize(diagram_.edges); ++i) {
      const DiagramEdge& edge = diagram_.edges[i];
      if (target.item == n_nodes_ + i || target.item == edge.from || target.item == edge.to)
        lines.addPath(scene_in(frame)->paths[i]);
    }
    return lines;
  }

  QString describe(const Target& target) const override {
    const Index item = item_of(target).value();
    return item < n_nodes_ ? diagram_.nodes[item].detail : diagram_.edges[item - n_nodes_].detail;
  }

  QString part_of(const Target& target) const override {
    const std::optional<Index> item = item_of(target);
    return !item              ? QString()
           : *item < n_nodes_ ? diagram_.nodes[*item].key
                              : diagram_.edges[*item - n_nodes_].key;
  }

  std::optional<Target> target_named(const QString& part) const override {
    for (Index item = 0; item < n_nodes_ + std::ssize(diagram_.edges); ++item) {
      if (part_of({.item = item}) == part) return target_of(item);
    }
    return std::nullopt;
  }

  QRectF locate(const QString& part, const Frame& frame) const override {
    const std::optional<Target> target = target_named(part);
    return target ? outline(*target, frame) : QRectF();
  }

  // To the nearest node that lies that way.
  std::optional<Target> step(const Target& from, QPoint direction,
                             const Frame& frame) const override {
    const std::optional<Index> item = item_of(from);
    if (!item) return target_of(0);
    const QRectF start = *item < n_nodes_ ? scene_in(frame)->boxes[*item] : outline(from, frame);
    std::optional<Target> next;
    double least = std::numeric_limits<double>::infinity();
    for (Index i = 0; i < n_nodes_; ++i) {
      const QPointF offset = scene_in(frame)->boxes[i].center() - start.center();
      const double ahead = QPointF::dotProduct(offset, direction);
      const double aside = offset.manhattanLength() - ahead;
      const double cost = direction.x() != 0 ? ahead + 20 * aside : 20 * ahead + aside;
      if (ahead < 1 || cost >= least) continue;
      least = cost;
      next = target_of(i);
    }
    return next;
  }

  std::optional<QPointF> move_for(const QString& part, QPointF point,
                                  const Frame& frame) const override {
    if (std::ranges::count(diagram_.nodes, part, &DiagramNode::key) == 0) return std::nullopt;
    const QRectF area = scene_in(frame)->layout->area;
    return QPointF(std::clamp((point.x() - area.left()) / area.width(), 0.0, 1.0),
                   std::clamp((point.y() - area.top()) / area.height(), 0.0, 1.0));
  }

 private:
  static QPointF point_on(const QPainterPath& curve, double t) {
    const double s = 1 - t;
    const auto at = [&](int i) {
      return QPointF(curve.elementAt(std::min(i, curve.elementCount() - 1)));
    };
    return s * s * s * at(0) + 3 * s * t * (s * at(1) + t * at(2)) + t * t * t * at(3);
  }

  double strength_of(float weight) const {
    return weight == 0
               ? 0
               : std::pow(std::abs(weight) / std::max(largest_weight_, std::abs(weight)), 0.62);
  }

  Target target_of(Index item) const {
    return {.head = item < n_nodes_ ? head_of_label(diagram_.nodes[item].key) : std::nullopt,
            .item = item};
  }

  std::optional<Index> item_of(const Target& target) const {
    if (target.item)
      return *target.item < n_nodes_ + std::ssize(diagram_.edges) ? target.item : std::nullopt;
    if (!target.head) return std::nullopt;
    return target_named(qt(target.head->label())).value_or(Target{}).item;
  }

  // Placing the nodes is a search, and the pointer asks for the scene at every move.
  std::shared_ptr<const DiagramScene> scene_in(const Frame& frame) const {
    const std::lock_guard lock(mutex_);
    const LayoutKey key{frame.size, frame.theme.tick_font(), frame.annotation.labels};
    const bool is_laid_out = scene_ && key == key_;
    if (is_laid_out && scene_->moved == frame.annotation.moved) return scene_;
    DiagramScene scene{
        is_laid_out ? scene_->layout : std::make_shared<const DiagramLayout>(diagram_, frame),
        frame.annotation.moved};
    const QRectF& area = scene.layout->area;
    scene.boxes = scene.layout->boxes;
    for (Index i = 0; i < n_nodes_; ++i) {
      const auto by = scene.moved.find(diagram_.nodes[i].key);
      if (by == scene.moved.end()) continue;
      QRectF& box = scene.boxes[i];
      box.moveCenter(area.topLeft() +
                     QPointF(by->second.x() * area.width(), by->second.y() * area.height()));
      box.moveTo(std::max(std::min(box.left(), area.right() - box.width()), area.left()),
                 std::max(std::min(box.top(), area.bottom() - box.height()), area.top()));
    }
    scene.paths = route_edges(diagram_, scene.boxes, area);
    key_ = key;
    return scene_ = std::make_shared<const DiagramScene>(std::move(scene));
  }

  void paint_margins(QPainter& painter, const DiagramLayout& layout, const Frame& frame) const {
    const Theme& theme = frame.theme;
    painter.setPen(QPen(with_opacity(theme.muted, 0.25), 0.5));
    const auto is_numbered = [](const DiagramRow& row) { return !row.label.isEmpty(); };
    const auto highest =
        std::ranges::find_if(diagram_.rows.rbegin(), diagram_.rows.rend(), is_numbered);
    for (const double x :
         highest == diagram_.rows.rend() ? std::vector<double>() : layout.column_edges)
      painter.drawLine(QLineF(x, layout.bands[diagram_.rows.rend() - highest - 1].top(), x,
                              layout.area.bottom()));
    for (std::size_t i = 0; i < diagram_.rows.size(); ++i) {
      const DiagramRow& row = diagram_.rows[i];
      // Rows that have one label share one band.
      QRectF band = layout.bands[i];
      while (!row.label.isEmpty() && i + 1 < diagram_.rows.size() &&
             diagram_.rows[i + 1].label == row.label)
        band |= layout.bands[++i];
      if (!row.label.isEmpty()) painter.fillRect(band, with_opacity(theme.muted, 0.07));
      painter.setPen(theme.axis);
      painter.setFont(theme.tick_font());
      draw_text(painter, {band.left() - 5, band.center().y()}, row.label, Qt::AlignRight);
      painter.setPen(theme.muted);
      painter.setFont(DiagramLayout::note_font(theme));
      draw_text(painter, {band.right() + 5, band.center().y()}, row.aside, Qt::AlignLeft);
    }
    const Legend legend = DiagramLayout::legend(diagram_, theme, frame.size.width());
    double y = layout.area.bottom() + 6 + legend.size().height();
    for (const QString& line : layout.footnote) {
      draw_text(painter, {2, y + line_height(painter.font()) / 2}, line, Qt::AlignLeft);
      y += line_height(painter.font());
    }
    painter.setPen(theme.axis);
    painter.setFont(theme.font(Typeface::kAxisSize));
    draw_upright_text(
        painter, {1 + line_height(painter.font()) / 2, layout.area.center().y()},
        elided(painter.font(), frame.annotation.titles.y.value_or("Layer"), layout.area.height()),
        Qt::AlignHCenter);
    legend.paint(painter, {2, layout.area.bottom() + 6});
  }

  void paint_node(QPainter& painter, const DiagramScene& scene, Index i, const Theme& theme) const {
    using enum DiagramNode::Shape;
    const DiagramNode& node = diagram_.nodes[i];
    const DiagramLayout& layout = *scene.layout;
    const QRectF& box = scene.boxes[i];
    const bool is_shaded = !std::isnan(node.value) && largest_value_ > 0;
    const QColor fill =
        is_shaded ? signed_color(
                        theme, 0.7 * std::copysign(std::sqrt(std::abs(node.value) / largest_value_),
                                                   node.value))
                  : theme.surface;
    if (node.shape != Text) {
      const double radius = node.shape == Round ? 7 : 2;
      painter.setPen(QPen(node.shape == Group ? theme.text : theme.axis,
                          node.shape == Group ? 1.6 : 0.7,
                          node.shape == Leftover ? Qt::DashLine : Qt::SolidLine));
      painter.setBrush(fill);
      painter.drawRoundedRect(box, radius, radius);
    }
    const QColor ink = is_shaded && node.shape != Text ? ink_on(fill) : theme.text;
    const QString& note = layout.notes[i];
    const QFont small = DiagramLayout::note_font(theme);
    painter.setPen(ink);
    painter.setFont(node.shape == Text ? theme.tick_font() : DiagramLayout::name_font(theme));
    QPointF name_at = box.center();
    QPointF note_at = box.center();
    if (!note.isEmpty() && layout.stacks_notes) {
      name_at.ry() -= line_height(small) / 2;
      note_at.ry() += line_height(painter.font()) / 2 - 1;
    } else if (!note.isEmpty()) {
      name_at.rx() -= (text_width(small, note) + 5) / 2;
      note_at.rx() += (text_width(painter.font(), layout.names[i]) + 5) / 2;
    }
    draw_text(painter, name_at, layout.names[i], Qt::AlignHCenter);
    painter.setPen(node.shape == Text ? theme.muted : ink);
    painter.setFont(small);
    draw_text(painter, note_at, note, Qt::AlignHCenter);
  }

  using LayoutKey = std::tuple<QSizeF, QFont, std::map<QString, QString>>;

  Diagram diagram_;
  Index n_nodes_;
  float largest_value_ = 0;
  float largest_weight_ = 0;  // what is left over does not count, or it would dwarf the rest
  mutable std::mutex mutex_;
  mutable std::optional<LayoutKey> key_;
  mutable std::shared_ptr<const DiagramScene> scene_;
};

}  // namespace

FigurePtr diagram_chart(Caption caption, Diagram diagram) {
  return std::make_shared<DiagramFigure>(std::move(caption), std::move(diagram));
}

FigurePtr stored_diagram(Caption caption, const JsonReader& data) {
  const auto sections = [&](const char* key) {
    std::vector<JsonReader> all = data.sections(key);
    if (std::ssize(all) > kMostDiagramParts) throw data.invalid(key, "a list of at most 2,500");
    return all;
  };
  Diagram diagram{.raises = read_text(data, "raises"),
                  .lowers = read_text(data, "lowers"),
                  .footnote = read_text(data, "footnote")};
  for (const JsonReader& each : sections("rows"))
    diagram.rows.push_back({read_text(each, "label"), read_text(each, "aside")});
  for (const JsonReader& each : sections("nodes"))
    diagram.nodes.push_back({read_text(each, "key"), read_text(each, "name"),
                             read_text(each, "note"), read_text(each, "detail"),
                             each.choice("shape", DiagramNode::Shape::Round),
                             each.integer_in("row", 0, std::ssize(diagram.rows) - 1),
                             each.optional_integer("column", 0, INT32_MAX),
                             static_cast<float>(read_number(each, "value"))});
  if (diagram.nodes.empty()) throw data.invalid("nodes", "a list of at least one");
  const Index last = std::ssize(diagram.nodes) - 1;
  for (const JsonReader& each : sections("edges"))
    diagram.edges.push_back(
        {read_text(each, "key"), read_text(each, "detail"), each.integer_in("from", 0, last),
         each.integer_in("to", 0, last),
         each.has("port") ? std::optional(each.choice("port", HeadInput::Q)) : std::nullopt,
         static_cast<float>(each.optional_number("weight", -1e30, 1e30).value_or(0))});
  return diagram_chart(std::move(caption), std::move(diagram));
}

}  // namespace residua::ui
