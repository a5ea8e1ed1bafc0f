#include "ui/charts/wiring.h"

#include <QPainter>
#include <QPainterPath>

#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

QColor color_of(WireKind kind) {
  return Theme::series(kind == WireKind::Q ? 1 : kind == WireKind::K ? 2 : 3);
}

// Each kind bows its own way, so that two wires between the same heads stay apart.
double bow_of(WireKind kind) { return kind == WireKind::Q ? -30 : kind == WireKind::K ? 14 : 58; }

class Wiring final : public HeadGrid {
 public:
  Wiring(Caption caption, GridStyle style, std::vector<float> scores, std::vector<Wire> wires)
      : HeadGrid(std::move(caption), std::move(style)),
        scores_(std::move(scores)),
        wires_(std::move(wires)) {}

  Json data() const override {
    Json all = grid_data("wiring");
    all["scores"] = packed(scores_);
    all["wires"] = array_of(wires_, [](const Wire& each) {
      return Json{{"kind", key_of(each.kind)},   {"from_layer", each.from.layer},
                  {"from_head", each.from.head}, {"to_layer", each.to.layer},
                  {"to_head", each.to.head},     {"score", each.score}};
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
      text += "\n" + qt(wire.from.name() + " → " + wire.to.name()) + "  " + label_of(wire.kind) +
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

  float score_of(HeadId head) const { return scores_[index_of(head)]; }

  void paint_cell(QPainter& painter, const QRectF& cell, HeadId head, const ColorScale& scale,
                  const Theme& theme) const override {
    const double radius = std::min({cell.width(), cell.height(), 44.0}) * 0.32;
    painter.setPen(theme.border);
    painter.setBrush(QColor(scale.color(score_of(head))));
    painter.drawEllipse(cell.center(), radius, radius);
  }

  QPainterPath path_of(const Wire& wire, double scale, const Frame& frame) const {
    const QRectF from = outline({wire.from}, frame);
    const QRectF to = outline({wire.to}, frame);
    if (from.isEmpty() || to.isEmpty()) return {};
    const QLineF chord(from.center(), to.center());
    const QLineF normal = chord.normalVector().unitVector();
    QPainterPath path(chord.p1());
    path.quadTo(chord.center() + QPointF(normal.dx(), normal.dy()) * bow_of(wire.kind) * scale,
                chord.p2());
    return path;
  }

  // On the line of the axis's title, at its right end.
  static void paint_key(QPainter& painter, const QRectF& grid, const Theme& theme) {
    painter.setFont(text_font(10, true));
    painter.setPen(theme.text);
    QPointF at(std::max(grid.right() - 84, grid.center().x() + 24), grid.top() - 24);
    for (const Choice<WireKind>& kind : kChoices<WireKind>) {
      painter.fillRect(QRectF(at.x(), at.y() - 1.5, 11, 3), color_of(kind.value));
      draw_text(painter, at + QPointF(14, 0), kind.label, Qt::AlignLeft);
      at.rx() += 30;
    }
  }

  // Near the writer, at the first place on or beside the wire that is free.
  static void paint_label(QPainter& painter, const Wire& wire, const QPainterPath& path,
                          const QRectF& grid, std::vector<QRectF>& taken, const Theme& theme) {
    if (path.isEmpty()) return;
    const QString text =
        qt(wire.from.name()) + " " + label_of(wire.kind) + " " + decimal(wire.score, 3);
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

FigurePtr wiring_chart(Caption caption, GridStyle style, std::vector<float> scores,
                       std::vector<Wire> wires) {
  return std::make_shared<Wiring>(std::move(caption), std::move(style), std::move(scores),
                                  std::move(wires));
}

FigurePtr stored_wiring(Caption caption, const JsonReader& data) {
  const GridStyle style = stored_grid(data);
  std::vector<Wire> wires;
  for (const JsonReader& each : data.sections("wires")) {
    const HeadId from{each.integer_in("from_layer", 0, style.n_layers - 2),
                      each.integer_in("from_head", 0, style.n_heads - 1)};
    const HeadId to{each.integer_in("to_layer", from.layer + 1, style.n_layers - 1),
                    each.integer_in("to_head", 0, style.n_heads - 1)};
    const double strongest = wires.empty() ? 1 : wires.front().score;
    wires.push_back(
        {each.choice("kind", WireKind::Q), from, to,
         static_cast<float>(each.optional_number("score", 1e-30, strongest).value_or(strongest))});
  }
  return wiring_chart(std::move(caption), style, read_values(data, "scores", style.size()),
                      std::move(wires));
}

}  // namespace residua::ui
