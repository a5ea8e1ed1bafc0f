#include "ui/charts/prediction_bars.h"

#include <QPainter>

#include "engine/core/strings.h"
#include "ui/charts/color_scale.h"
#include "ui/charts/legend.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr double kRowPitch = 28;

class PredictionBars final : public Figure {
 public:
  PredictionBars(Caption caption, std::vector<PredictionRow> rows, Index ranked,
                 std::optional<TokenId> actual)
      : Figure(std::move(caption)), rows_(std::move(rows)), ranked_(ranked), actual_(actual) {}

  QSizeF natural_size() const override {
    return {420, kRowPitch * static_cast<double>(rows_.size() + 1)};
  }

  double preferred_height(const Frame& frame) const override {
    return static_cast<double>(row_count(frame)) * (frame.theme.type.tick_size + 4);
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const Theme& theme = frame.theme;
    const QFont font = theme.font(theme.type.tick_size + (frame.exported ? 0 : 2));
    QStringList labels;
    for (Index i = 0; i < std::ssize(rows_); ++i) labels << label_of(i);
    // On screen the bars keep their place as the pointer moves.
    const double left = frame.exported
                            ? std::min(widest(font, labels), 0.35 * frame.size.width()) + 8
                            : std::min(110.0, 0.35 * frame.size.width());
    const double numbers = text_width(font, "100.0%") + 8;
    painter.setFont(font);
    for (Index i = 0; i < std::ssize(rows_); ++i) {
      const QRectF row = row_area(i, frame);
      const double probability = std::exp(rows_[i].log_prob);
      const double thickness = std::min(row.height() * 0.7, 14.0);
      QRectF bar(left, row.center().y() - thickness / 2,
                 std::max(row.width() - left - numbers, 1.0), thickness);
      painter.fillRect(bar, mix(theme.surface, theme.raised, 0.7));
      const QRectF track = bar;
      bar.setWidth(probability > 0 ? std::max(bar.width() * probability, 1.0) : 0);
      const QColor color = rows_[i].id == actual_ ? theme.highlight : line_hue(theme);
      painter.fillRect(bar, color);
      if (row.height() < 0.9 * font.pixelSize()) continue;
      painter.setPen(theme.text);
      draw_text(painter, {left - 5, row.center().y()}, elided(font, labels[i], left - 5),
                Qt::AlignRight);
      draw_text(painter, {row.right() - 2, row.center().y()},
                probability < 0.0005 ? "<0.1%" : decimal(100 * probability, 1) + "%",
                Qt::AlignRight);
      // The user's label goes on the bar or after it, whichever is longer.
      const bool on_bar = probability > 0.5;
      const double room = on_bar ? bar.width() : track.right() - bar.right();
      if (on_bar) painter.setPen(ink_on(color));
      draw_text(painter, {(on_bar ? bar.left() : bar.right()) + 3, row.center().y()},
                elided(font, added_label(i, frame), room - 6), Qt::AlignLeft);
    }
    if (!actual_) return;
    const Legend legend({{"Came next in the prompt", theme.highlight, LegendEntry::Mark::Square}},
                        theme, frame.size.width() - left);
    legend.paint(painter, {left, row_area(std::ssize(rows_), frame).center().y() -
                                     legend.size().height() / 2});
  }

  bool writes_labels() const override { return true; }

  // A row is named by its token.
  QRectF locate(const QString& part, const Frame& frame) const override {
    for (Index i = 0; i < std::ssize(rows_); ++i) {
      if (label_of(i) == part) return outline({.item = i}, frame);
    }
    return Figure::locate(part, frame);
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    for (Index i = 0; i < std::ssize(rows_); ++i) {
      if (row_area(i, frame).contains(point)) return Target{.item = i};
    }
    return std::nullopt;
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    return target.item && *target.item < std::ssize(rows_)
               ? row_area(*target.item, frame)
                     .adjusted(1, frame.exported ? 0.5 : 2, 0, frame.exported ? -0.5 : -2)
               : QRectF();
  }

  QString describe(const Target& target) const override {
    const PredictionRow& row = rows_[*target.item];
    return label_of(*target.item) + QString("   id %1\nProbability  ").arg(row.id) +
           significant(std::exp(row.log_prob), 4) + "\nLog-probability  " +
           decimal(row.log_prob, 4);
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    return Target{.item = std::clamp<Index>(from.item.value_or(-1) + direction.y(), 0,
                                            std::ssize(rows_) - 1)};
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("rank", "id", "token", "probability", "log_probability", "came_next");
    for (Index i = 0; i < std::ssize(rows_); ++i) {
      const PredictionRow& row = rows_[i];
      i < ranked_ ? csv.add(i + 1) : csv.add("");
      csv.row(Index{row.id}, row.text, std::exp(row.log_prob), row.log_prob,
              Index{row.id == actual_});
    }
  }

  Json data() const override {
    const auto row_data = [](const PredictionRow& each) {
      return Json{
          {"id", each.id}, {"bytes", token_bytes(each.text)}, {"log_probability", each.log_prob}};
    };
    return {{"kind", "predictions"},
            {"rows", array_of(rows_, row_data)},
            {"ranked", ranked_},
            {"came_next", or_null(actual_)}};
  }

 private:
  QString label_of(Index row) const { return qt(token_label(rows_[row].text)); }

  QString added_label(Index row, const Frame& frame) const {
    for (const auto& [part, text] : frame.annotation.labels) {
      if (!text.isEmpty() && (part == label_of(row) || part == part_of({.item = row}))) return text;
    }
    return {};
  }

  // On screen, room is always left for the true token and the legend, so that rows stay put.
  Index row_count(const Frame& frame) const {
    return frame.exported ? std::ssize(rows_) + (actual_ ? 1 : 0) : ranked_ + 2;
  }

  QRectF row_area(Index row, const Frame& frame) const {
    const Index count = row_count(frame);
    const double pitch = std::min(frame.size.height() / static_cast<double>(count), kRowPitch);
    return {0, static_cast<double>(row) * pitch, frame.size.width() - 2, pitch};
  }

  std::vector<PredictionRow> rows_;
  Index ranked_;
  std::optional<TokenId> actual_;
};

}  // namespace

FigurePtr prediction_chart(Caption caption, std::vector<PredictionRow> rows, Index ranked,
                           std::optional<TokenId> actual) {
  return std::make_shared<PredictionBars>(std::move(caption), std::move(rows), ranked, actual);
}

FigurePtr stored_predictions(Caption caption, const JsonReader& data) {
  std::vector<PredictionRow> rows;
  for (const JsonReader& each : data.sections("rows")) {
    rows.push_back({static_cast<TokenId>(each.integer_in("id", 0, INT32_MAX)),
                    static_cast<float>(read_number(each, "log_probability", -1e30, 1e-3)),
                    read_token(each, "bytes")});
  }
  const Index ranked = data.integer_in("ranked", 1, std::ssize(rows));
  return prediction_chart(std::move(caption), std::move(rows), ranked,
                          data.optional_integer("came_next", 0, INT32_MAX));
}

}  // namespace residua::ui
