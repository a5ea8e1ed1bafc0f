#include "ui/figures/composition_figures.h"

#include <QPainter>
#include <QPainterPath>

#include "ui/charts/head_grid.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

QString letter_of(CompositionKind kind) { return QString(key_of(kind)).toUpper(); }

CommandLine command_of(const WeightsSource& from, const Composition& map, bool raw) {
  return from.command("composition").option("--kind", key_of(map.kind)).flag("--no-baseline", raw);
}

class Wiring final : public HeadGrid {
 public:
  Wiring(Caption caption, const HeadScores& scores, HeadScore score, std::vector<Wire> wires)
      : HeadGrid(std::move(caption), scores.n_layers, scores.n_heads,
                 {.quantity = title_of(score) + " score", .largest = ceiling_of(score, scores)}),
        scores_(scores.of(score)),
        wires_(std::move(wires)) {}

  Wiring(Caption caption, const Fields& data)
      : HeadGrid(std::move(caption), data), scores_(data.values("scores", n_layers() * n_heads())) {
    for (const Fields& each : data.sections("wires")) {
      const HeadId from{each.count("from_layer", 0, n_layers() - 2),
                        each.count("from_head", 0, n_heads() - 1)};
      const HeadId to{each.count("to_layer", from.layer + 1, n_layers() - 1),
                      each.count("to_head", 0, n_heads() - 1)};
      const double strongest = wires_.empty() ? 1 : wires_.front().score;
      wires_.push_back(
          {static_cast<CompositionKind>(each.choice("kind", std::array{"q", "k", "v"})), from, to,
           static_cast<float>(each.optional("score", 1e-30, strongest).value_or(strongest))});
    }
  }

  QJsonObject data() const override {
    QJsonObject all = grid_data("wiring");
    all["scores"] = packed(scores_);
    all["wires"] = array_of(wires_, [](const Wire& each) {
      return QJsonObject{
          {"kind", key_of(each.kind)},           {"from_layer", qint64{each.from.layer}},
          {"from_head", qint64{each.from.head}}, {"to_layer", qint64{each.to.layer}},
          {"to_head", qint64{each.to.head}},     {"score", each.score}};
    });
    return all;
  }

  QSizeF natural_size() const override {
    return {std::clamp(static_cast<double>(n_heads()) * 48, 280.0, 760.0) + 110,
            std::clamp(static_cast<double>(n_layers()) * 38, 200.0, 760.0) + 36};
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    painter.setRenderHint(QPainter::Antialiasing);
    HeadGrid::paint(painter, frame);
    const QRectF grid = zoom_area(frame);
    // Marks shrink with a small grid, or a tangle of wires would hide it.
    const double scale = std::clamp(grid.width() / 480, 0.4, 1.0);
    for (auto wire = wires_.rbegin(); wire != wires_.rend(); ++wire) {
      const QPainterPath path = path_of(*wire, scale, frame);
      if (path.isEmpty()) continue;
      painter.strokePath(
          path, QPen(color_of(wire->kind), scale * (1 + 3 * wire->score / wires_.front().score),
                     Qt::SolidLine, Qt::RoundCap));
      painter.setPen(Qt::NoPen);
      painter.setBrush(color_of(wire->kind));
      painter.drawEllipse(path.pointAtPercent(0), 2 + 2 * scale, 2 + 2 * scale);
    }
    if (wires_.size() > kMostLabels) return paint_key(painter, grid, frame.theme);
    std::vector<QRectF> taken;
    for (const Wire& wire : wires_)
      paint_label(painter, wire, path_of(wire, scale, frame), grid, taken, frame.theme);
  }

  QString describe(const Target& target) const override {
    QString text = "Head " + qt(target.head->name()) + "\n" + style().quantity + "  " +
                   decimal(score_of(*target.head), 3);
    for (const Wire& wire : wires_) {
      if (wire.from != target.head && wire.to != target.head) continue;
      text += "\n" + qt(wire.from.name() + " → " + wire.to.name()) + "  " + letter_of(wire.kind) +
              "  " + decimal(wire.score, 4);
    }
    return text;
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("kind", "from_layer", "from_head", "to_layer", "to_head", "score");
    for (const Wire& wire : wires_)
      csv.row(key_of(wire.kind), wire.from.layer, wire.from.head, wire.to.layer, wire.to.head,
              wire.score);
  }

 private:
  static constexpr std::size_t kMostLabels = 8;

  float score_of(HeadId head) const { return scores_[head.layer * n_heads() + head.head]; }

  void paint_cell(QPainter& painter, const QRectF& cell, HeadId head, const ColorScale& scale,
                  const Theme& theme) const override {
    const double radius = std::min({cell.width(), cell.height(), 44.0}) * 0.32;
    painter.setPen(theme.border);
    painter.setBrush(QColor(scale.color(score_of(head))));
    painter.drawEllipse(cell.center(), radius, radius);
  }

  // Each kind bows its own way, so that two wires between the same heads stay apart.
  QPainterPath path_of(const Wire& wire, double scale, const Frame& frame) const {
    const QRectF from = outline({wire.from}, frame);
    const QRectF to = outline({wire.to}, frame);
    if (from.isEmpty() || to.isEmpty()) return {};
    const int kind = static_cast<int>(wire.kind);
    const QLineF chord(from.center(), to.center());
    const QLineF normal = chord.normalVector().unitVector();
    QPainterPath path(chord.p1());
    path.quadTo(chord.center() + QPointF(normal.dx(), normal.dy()) * (kind * 44 - 30) * scale,
                chord.p2());
    return path;
  }

  static QColor color_of(CompositionKind kind) { return Theme::series(static_cast<int>(kind) + 1); }

  // On the line of the axis's title, at its right end.
  static void paint_key(QPainter& painter, const QRectF& grid, const Theme& theme) {
    painter.setFont(text_font(10, true));
    painter.setPen(theme.text);
    QPointF at(std::max(grid.right() - 84, grid.center().x() + 24), grid.top() - 24);
    for (const CompositionKind kind :
         {CompositionKind::Q, CompositionKind::K, CompositionKind::V}) {
      painter.fillRect(QRectF(at.x(), at.y() - 1.5, 11, 3), color_of(kind));
      draw_text(painter, at + QPointF(14, 0), letter_of(kind), Qt::AlignLeft);
      at.rx() += 30;
    }
  }

  // Near the writer, at the first place on or beside the wire that is free.
  static void paint_label(QPainter& painter, const Wire& wire, const QPainterPath& path,
                          const QRectF& grid, std::vector<QRectF>& taken, const Theme& theme) {
    if (path.isEmpty()) return;
    const QString text =
        qt(wire.from.name()) + " " + letter_of(wire.kind) + " " + decimal(wire.score, 3);
    painter.setFont(text_font(10, true));

    const double half = QFontMetricsF(painter.font()).horizontalAdvance(text) / 2 + 4;
    const QPointF writer = path.pointAtPercent(0);
    for (QPointF at : {writer - QPointF(0, 16), writer + QPointF(0, 16), writer - QPointF(0, 34),
                       path.pointAtPercent(0.3), path.pointAtPercent(0.6)}) {
      at.setX(std::max(std::min(at.x(), grid.right() + 8 - half), grid.left() + half));
      const QRectF box(at - QPointF(half, 8), QSizeF(2 * half, 16));
      if (std::ranges::any_of(taken, [&](const QRectF& other) { return other.intersects(box); }))
        continue;
      taken.push_back(box);
      painter.setPen(color_of(wire.kind));
      painter.setBrush(theme.surface);
      painter.drawRoundedRect(box, 4, 4);
      painter.setPen(theme.text);
      draw_text(painter, at, text, Qt::AlignHCenter);
      return;
    }
  }

  std::vector<float> scores_;
  std::vector<Wire> wires_;
};

}  // namespace

FigurePtr composition_map(const WeightsSource& from, const Composition& map, bool raw) {
  // The last layer has no readers, and the first nothing to read.
  const Index heads = map.n_heads;
  const Index side = map.size() - heads;
  SignedHeatmap cells{{"Earlier head (writes)", {}, heads},
                      {"Later head (reads)", {}, heads},
                      {},
                      raw ? "Raw score" : "Score less the baseline",
                      0.99};
  for (Index i = 0; i < side; ++i) {
    cells.rows.labels.push_back(qt(map.head_at(i).name()));
    cells.cols.labels.push_back(qt(map.head_at(i + heads).name()));
    for (Index j = 0; j < side; ++j)
      cells.values.push_back(map.raw[i * map.size() + j + heads] - (raw ? 0 : map.baseline));
  }
  cells.target_of = [heads](Index row, Index col) {
    return Target{.head = HeadId{col / heads + 1, col % heads},
                  .partner = HeadId{row / heads, row % heads}};
  };
  cells.cell_of = [heads, side](const Target& target) -> std::optional<Index> {
    if (!target.head || !target.partner || target.partner->layer >= target.head->layer)
      return std::nullopt;
    return (target.partner->layer * heads + target.partner->head) * side +
           (target.head->layer - 1) * heads + target.head->head;
  };
  return signed_heatmap(
      from.caption(letter_of(map.kind) + "-composition of every pair",
                   QString("composition-") + key_of(map.kind), command_of(from, map, raw)),
      std::move(cells));
}

FigurePtr partner_lists(const WeightsSource& from, const Composition& map, HeadId head, Index top,
                        bool raw) {
  std::vector<RankedList> lists{{"Reads from", {}, "Nothing: it is in the first layer"},
                                {"Is read by", {}, "Nothing: it is in the last layer"}};
  const float added = raw ? map.baseline : 0;
  for (const Partner& each : map.read_by(head, top)) {
    lists[0].rows.push_back(
        {"Head " + qt(each.head.name()), each.score + added, {.head = head, .partner = each.head}});
  }
  for (const Partner& each : map.readers_of(head, top)) {
    lists[1].rows.push_back(
        {"Head " + qt(each.head.name()), each.score + added, {.head = each.head, .partner = head}});
  }
  const CommandLine line = command_of(from, map, raw)
                               .option("--head", head.name())
                               .option("--top", std::to_string(top))
                               .option("--figure", "partners");
  return ranked_lists(
      from.caption(letter_of(map.kind) + " partners of " + qt(head.name()), "partners", line),
      std::move(lists), 180);
}

std::vector<Wire> strongest_wires(std::span<const Composition> maps, std::optional<HeadId> head,
                                  Index count) {
  std::vector<Wire> wires;
  for (const Composition& map : maps) {
    for (Index i = 0; i < map.size(); ++i) {
      const HeadId to = map.head_at(i);
      if (head && to != *head) continue;
      for (const Partner& each : map.read_by(to, count)) {
        if (each.score > 0) wires.push_back({map.kind, each.head, to, each.score});
      }
    }
  }
  std::ranges::stable_sort(wires, std::greater(), &Wire::score);
  wires.resize(std::min(count, std::ssize(wires)));
  return wires;
}

FigurePtr wiring_diagram(const WeightsSource& from, std::span<const Composition> maps,
                         std::optional<HeadId> head, Index count, const ScoresPtr& scores,
                         HeadScore score) {
  CommandLine line = from.command("composition")
                         .option("--figure", "wiring")
                         .option("--top", std::to_string(count))
                         .option("--score", key_of(score));
  line.flag("--no-bos", !scores->provenance.start_token);
  if (head) line.option("--head", head->name());
  const QString title =
      head ? "Strongest inputs of head " + qt(head->name()) : "Strongest composition in the model";
  return std::make_shared<Wiring>(from.caption(title, "wiring", line), *scores, score,
                                  strongest_wires(maps, head, count));
}

FigurePtr stored_wiring(Caption caption, const Fields& data) {
  return std::make_shared<Wiring>(std::move(caption), data);
}

}  // namespace residua::ui
