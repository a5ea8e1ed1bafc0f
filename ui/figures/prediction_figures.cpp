#include "ui/figures/prediction_figures.h"

#include <QPainter>

#include "engine/core/strings.h"
#include "ui/charts/painting.h"
#include "ui/charts/plot.h"
#include "ui/charts/stored_figures.h"
#include "ui/figures/command_line.h"

namespace residua::ui {
namespace {

constexpr double kRowPitch = 28;
constexpr double kLabelWidth = 122;
constexpr double kValueWidth = 54;

class PredictionBars final : public Figure {
 public:
  struct Row : Prediction {
    std::string text;
  };

  /// After the `ranked` rows comes the actual token's, if it is not among them.
  PredictionBars(Caption caption, std::vector<Row> rows, Index ranked,
                 std::optional<TokenId> actual)
      : Figure(std::move(caption)), rows_(std::move(rows)), ranked_(ranked), actual_(actual) {}

  QSizeF natural_size() const override {
    return {420, kRowPitch * static_cast<double>(rows_.size() + 1)};
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const Theme& theme = frame.theme;
    for (Index i = 0; i < std::ssize(rows_); ++i) {
      const QRectF row = row_area(i, frame);
      const double probability = std::exp(rows_[i].log_prob);
      const double thickness = std::min(row.height() * 0.6, 14.0);
      QRectF bar(kLabelWidth + 8, row.center().y() - thickness / 2,
                 std::max(row.width() - kLabelWidth - kValueWidth - 8, 1.0), thickness);
      painter.fillRect(bar, mix(theme.surface, theme.raised, 0.7));
      bar.setWidth(probability > 0 ? std::max(bar.width() * probability, 1.0) : 0);
      const bool actual = rows_[i].id == actual_;
      painter.fillRect(bar, actual ? theme.highlight : theme.accent);
      painter.setPen(actual ? theme.highlight : theme.text);
      painter.setFont(token_font(12));
      draw_text(painter, {kLabelWidth, row.center().y()}, shortened(label_of(i), 16),
                Qt::AlignRight);
      painter.setFont(text_font(11));
      draw_text(painter, {row.right() - 2, row.center().y()},
                probability < 0.0005 ? "<0.1%" : decimal(100 * probability, 1) + "%",
                Qt::AlignRight);
    }
    if (!actual_) return;
    const double y = row_area(std::ssize(rows_), frame).center().y();
    painter.fillRect(QRectF(kLabelWidth + 8, y - 4, 8, 8), theme.highlight);
    painter.setPen(theme.muted);
    painter.setFont(text_font(10));
    draw_text(painter, {kLabelWidth + 21, y}, "came next in the prompt", Qt::AlignLeft);
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    for (Index i = 0; i < std::ssize(rows_); ++i) {
      if (row_area(i, frame).contains(point)) return Target{.item = i};
    }
    return std::nullopt;
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    return target.item && *target.item < std::ssize(rows_)
               ? row_area(*target.item, frame).adjusted(2, 2, 0, -2)
               : QRectF();
  }

  QString describe(const Target& target) const override {
    const Prediction& row = rows_[*target.item];
    return label_of(*target.item) + QString("   id %1\nProbability  ").arg(row.id) +
           QString::number(std::exp(row.log_prob), 'g', 4) + "\nLog-probability  " +
           decimal(row.log_prob, 4);
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    return Target{.item = std::clamp<Index>(from.item.value_or(-1) + direction.y(), 0,
                                            std::ssize(rows_) - 1)};
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("rank", "id", "token", "probability", "log_probability", "came_next");
    for (Index i = 0; i < std::ssize(rows_); ++i) {
      const Row& row = rows_[i];
      i < ranked_ ? csv.add(i + 1) : csv.add("");
      csv.row(Index{row.id}, row.text, std::exp(row.log_prob), row.log_prob,
              Index{row.id == actual_});
    }
  }

  QJsonObject data() const override {
    const auto row_data = [](const Row& each) {
      return QJsonObject{
          {"id", each.id}, {"bytes", token_bytes(each.text)}, {"log_probability", each.log_prob}};
    };
    return {{"kind", "predictions"},
            {"rows", array_of(rows_, row_data)},
            {"ranked", qint64{ranked_}},
            {"came_next", or_null(actual_)}};
  }

 private:
  QString label_of(Index row) const { return qt(token_label(rows_[row].text)); }

  // Room is always left for the true token and the legend, so rows stay put as the pointer moves.
  QRectF row_area(Index row, const Frame& frame) const {
    const Index count = frame.exported ? std::ssize(rows_) + 1 : ranked_ + 2;
    const double pitch = std::min(frame.size.height() / static_cast<double>(count), kRowPitch);
    return {0, static_cast<double>(row) * pitch, frame.size.width() - 2, pitch};
  }

  std::vector<Row> rows_;
  Index ranked_;
  std::optional<TokenId> actual_;
};

}  // namespace

FigurePtr prediction_bars(const RunPtr& run, Index position) {
  Caption caption{"Next token after " + run->quoted(position), "predictions",
                  CommandLine("run", *run)
                      .option("--figure", "predictions")
                      .option("--position", std::to_string(position))
                      .text(),
                  run->provenance};
  std::vector<PredictionBars::Row> rows;
  const auto add = [&](const Prediction& each) {
    rows.push_back({each, run->model->vocabulary.text_of(each.id)});
  };
  std::ranges::for_each(run->predictions[position], add);
  const Index ranked = std::ssize(rows);
  std::optional<TokenId> actual;
  if (position + 1 < run->length()) actual = run->prompt.ids[position + 1];
  if (actual && std::ranges::count(rows, *actual, &Prediction::id) == 0)
    add({*actual, -run->token_losses[position]});
  return std::make_shared<PredictionBars>(std::move(caption), std::move(rows), ranked, actual);
}

FigurePtr stored_predictions(Caption caption, const Fields& data) {
  std::vector<PredictionBars::Row> rows;
  for (const Fields& each : data.sections("rows")) {
    const Prediction prediction{static_cast<TokenId>(each.count("id", 0, INT32_MAX)),
                                static_cast<float>(each.number("log_probability", -1e30, 1e-3))};
    rows.push_back({prediction, each.token("bytes")});
  }
  const Index ranked = data.count("ranked", 1, std::ssize(rows));
  return std::make_shared<PredictionBars>(std::move(caption), std::move(rows), ranked,
                                          data.whole("came_next", 0, INT32_MAX));
}

FigurePtr token_loss_chart(const RunPtr& run) {
  Caption caption{"Loss on each token", "token-losses", CommandLine("run", *run).text(),
                  run->provenance};
  // A point selects the position that predicts its token.
  std::vector<PlotSeries> series{{"After"}};
  if (run->before) series.push_back({"Before"});
  for (Index i = 1; i < run->length(); ++i) {
    const auto x = static_cast<double>(i);
    series[0].points.push_back({x, run->token_losses[i - 1], run->named(i), {.query = i - 1}});
    if (run->before)
      series[1].points.push_back({x, run->before->token_losses[i - 1], run->named(i) + ", before"});
  }
  const auto write_data = [run](CsvWriter& csv) {
    for (const char* column : {"position", "id", "token"}) csv.add(column);
    run->before ? csv.row("loss", "loss_before") : csv.row("loss");
    for (Index i = 1; i < run->length(); ++i) {
      for (const Index number : {i, Index{run->prompt.ids[i]}}) csv.add(number);
      csv.add(run->token_text(i));
      csv.add(run->token_losses[i - 1]);
      run->before ? csv.row(run->before->token_losses[i - 1]) : csv.end_row();
    }
  };
  return plot_figure(std::move(caption), {.x_title = "Position",
                                          .y_title = "Loss (nats)",
                                          .series = series,
                                          .from_zero = true,
                                          .write_data = write_data});
}

}  // namespace residua::ui
