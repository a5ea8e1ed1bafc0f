#include "ui/charts/pair_text.h"

#include <QPainter>

#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr double kRow = 20;
constexpr double kLeft = 54;

class PairFigure final : public Figure {
 public:
  PairFigure(Caption caption, std::vector<PairColumn> columns, bool mismatched)
      : Figure(std::move(caption)), columns_(std::move(columns)), mismatched_(mismatched) {}

  QSizeF natural_size() const override { return {640, height_for({Theme::light(), {640, 0}})}; }
  double height_for(const Frame& frame) const override {
    return boxes(frame).back().bottom() + kRow + 3;
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const Theme& theme = frame.theme;
    const std::vector<QRectF> all = boxes(frame);
    for (const int row : {0, 1}) {
      painter.setFont(theme.font(11));
      painter.setPen(theme.muted);
      draw_text(painter, {2, all[0].center().y() + row * (kRow + 1)},
                row == 0 ? "Clean" : "Corrupt", Qt::AlignLeft);
      painter.setFont(theme.passage_font(12));
      painter.setPen(theme.text);
      for (std::size_t i = 0; i < all.size(); ++i) {
        const QRectF box = all[i].translated(0, row * (kRow + 1));
        painter.fillRect(box,
                         columns_[i].differs
                             ? mix(theme.surface, mismatched_ ? theme.danger : theme.accent, 0.3)
                             : mix(theme.surface, theme.raised, 0.55));
        draw_text(painter, {box.left() + 2, box.center().y()}, columns_[i].labels[row],
                  Qt::AlignLeft);
      }
    }
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("clean", "corrupt", "differs");
    for (const PairColumn& column : columns_)
      csv.row(column.labels[0].toStdString(), column.labels[1].toStdString(),
              Index{column.differs});
  }

  Json data() const override {
    const auto column_data = [](const PairColumn& each) {
      return Json{
          {"clean", each.labels[0]}, {"corrupt", each.labels[1]}, {"differs", each.differs}};
    };
    return {{"kind", "pair"},
            {"columns", array_of(columns_, column_data)},
            {"mismatched", mismatched_}};
  }

 private:
  // Of the clean row.
  std::vector<QRectF> boxes(const Frame& frame) const {
    const QFontMetricsF metrics(frame.theme.passage_font(12));
    std::vector<QRectF> all;
    QPointF at(kLeft, 2);
    for (const PairColumn& column : columns_) {
      const double width = std::ceil(std::max(metrics.horizontalAdvance(column.labels[0]),
                                              metrics.horizontalAdvance(column.labels[1]))) +
                           4;
      if (at.x() > kLeft && at.x() + width > frame.size.width())
        at = {kLeft, at.y() + 2 * kRow + 8};
      all.emplace_back(at, QSizeF(width, kRow));
      at.rx() += width + 2;
    }
    return all;
  }

  std::vector<PairColumn> columns_;
  bool mismatched_;
};

}  // namespace

FigurePtr pair_chart(Caption caption, std::vector<PairColumn> columns, bool mismatched) {
  return std::make_shared<PairFigure>(std::move(caption), std::move(columns), mismatched);
}

FigurePtr stored_pair(Caption caption, const JsonReader& data) {
  std::vector<PairColumn> columns;
  for (const JsonReader& each : required_sections(data, "columns")) {
    PairColumn& column = columns.emplace_back();
    column.labels = {read_text(each, "clean"), read_text(each, "corrupt")};
    column.differs = each.flag("differs", false);
  }
  return std::make_shared<PairFigure>(std::move(caption), std::move(columns),
                                      data.flag("mismatched", false));
}

}  // namespace residua::ui
