#include "ui/figures/head_figures.h"

#include <QPainter>

#include "ui/charts/head_grid.h"
#include "ui/charts/plot.h"
#include "ui/charts/stored_figures.h"
#include "ui/figures/command_line.h"

namespace residua::ui {
namespace {

CommandLine heads_command(const HeadScores& scores, const OpenRequest& source) {
  CommandLine command("heads", source, scores.provenance);
  command.flag("--no-bos", !scores.provenance.start_token);
  command.option("--runs", std::to_string(scores.runs))
      .option("--length", std::to_string(scores.length));
  return command.option("--seed", std::to_string(scores.provenance.seed.value_or(0)));
}

class HeadMap final : public HeadGrid {
 public:
  HeadMap(Caption caption, Index layers, Index heads, Style style, ScoresPtr scores,
          HeadScore score)
      : HeadGrid(std::move(caption), layers, heads, std::move(style)),
        scores_(std::move(scores)),
        score_(score) {}

  HeadMap(Caption caption, const Fields& data) : HeadGrid(std::move(caption), data) {
    const auto stored = std::make_shared<HeadScores>();
    stored->n_layers = n_layers();
    stored->n_heads = n_heads();
    for (const HeadScore score : kHeadScores) {
      stored->values.at(static_cast<int>(score)) =
          data.values(key_of(score), n_layers() * n_heads());
      if (data.text("shown") == key_of(score)) score_ = score;
    }
    scores_ = stored;
  }

  QJsonObject data() const override {
    QJsonObject all = grid_data("head map");
    all["shown"] = key_of(score_);
    for (const HeadScore score : kHeadScores) {
      if (scores_) all[key_of(score)] = packed(scores_->of(score));
    }
    return all;
  }

  QSizeF natural_size() const override {
    const auto extent = [](Index cells, double each) {
      return std::clamp(static_cast<double>(cells) * each, 140.0, 760.0);
    };
    return {extent(n_heads(), 36) + 110, extent(n_layers(), 26) + 36};
  }

  QString describe(const Target& target) const override {
    QString text = "Head " + qt(target.head->name());
    if (scores_)
      text += "\n" + title_of(score_) + "  " + decimal(scores_->of(score_, *target.head), 4);
    return text;
  }

  void write_data(CsvWriter& csv) const override {
    // A spreadsheet reads the names 5.1 and 5.10 as one number, so layer and head stay apart.
    csv.add("layer");
    csv.add("head");
    for (const HeadScore score : kHeadScores) csv.add(key_of(score));
    csv.end_row();
    for (Index i = 0; scores_ && i < n_layers() * n_heads(); ++i) {
      csv.add(i / n_heads());
      csv.add(i % n_heads());
      for (const HeadScore score : kHeadScores) csv.add(scores_->of(score)[i]);
      csv.end_row();
    }
  }

 private:
  void paint_cell(QPainter& painter, const QRectF& cell, HeadId head, const ColorScale& scale,
                  const Theme&) const override {
    const float value = scores_ ? scores_->of(score_, head) : 0;
    const QColor color(scale.color(value));
    painter.fillRect(cell, color);
    // Only the heads that stand out are numbered, so that they still do.
    if (!scores_ || cell.width() < 24 || cell.height() < 14 || value < 0.3F * style().largest)
      return;
    painter.setPen(ink_on(color));
    painter.setFont(text_font(9));
    draw_text(painter, cell.center(), decimal(value, score_ == HeadScore::Entropy ? 1 : 2),
              Qt::AlignHCenter);
  }

  ScoresPtr scores_;
  HeadScore score_ = HeadScore::Induction;
};

}  // namespace

QString title_of(HeadScore score) {
  constexpr std::array kTitles{"Induction", "Previous token", "Duplicate token", "First token",
                               "Entropy"};
  return kTitles.at(static_cast<int>(score));
}

QString meaning_of(HeadScore score) {
  constexpr std::array kMeanings{"Attention to the token that followed this token last time.",
                                 "Attention to the position just before.",
                                 "Attention to this token's earlier occurrence.",
                                 "Attention to position 0, where idle heads rest.",
                                 "How widely attention is spread, in nats."};
  return kMeanings.at(static_cast<int>(score));
}

float ceiling_of(HeadScore score, const HeadScores& scores) {
  if (score != HeadScore::Entropy) return 1;
  double sum = 0;
  const Index queries = std::ssize(scores.losses);
  for (Index keys = 2; keys <= queries + 1; ++keys) sum += std::log(keys);
  return static_cast<float>(sum / static_cast<double>(queries));
}

FigurePtr head_map(const ScoresPtr& scores, HeadScore score, const OpenRequest& source,
                   bool compact) {
  const QString quantity = title_of(score) + (score == HeadScore::Entropy ? " (nats)" : " score");
  Caption caption{quantity + " of each head", QString("heads-") + key_of(score),
                  heads_command(*scores, source).option("--score", key_of(score)).text(),
                  scores->provenance};
  HeadGrid::Style style{.quantity = quantity,
                        .largest = ceiling_of(score, *scores),
                        .compact = compact,
                        .banks = !compact};
  return std::make_shared<HeadMap>(std::move(caption), scores->n_layers, scores->n_heads,
                                   std::move(style), scores, score);
}

FigurePtr stored_head_map(Caption caption, const Fields& data) {
  return std::make_shared<HeadMap>(std::move(caption), data);
}

FigurePtr blank_head_map(const Architecture& architecture) {
  return std::make_shared<HeadMap>(Caption{}, architecture.n_layers, architecture.n_heads,
                                   HeadGrid::Style{.compact = true}, nullptr, HeadScore::Induction);
}

FigurePtr repeated_loss_chart(const ScoresPtr& scores, const OpenRequest& source) {
  Caption caption{"Loss by position on random tokens shown twice", "repeated-loss",
                  heads_command(*scores, source).option("--figure", "loss").text(),
                  scores->provenance};
  PlotSeries series{"Loss"};
  for (const float loss : scores->losses)
    series.points.push_back({static_cast<double>(series.points.size() + 1), loss});
  const auto write_data = [scores](CsvWriter& csv) {
    csv.row("position", "loss");
    for (Index i = 0; i < std::ssize(scores->losses); ++i) csv.row(i + 1, scores->losses[i]);
  };
  return plot_figure(std::move(caption), {.x_title = "Position",
                                          .y_title = "Loss (nats)",
                                          .series = {series},
                                          .from_zero = true,
                                          .rule = scores->second_copy(),
                                          .rule_label = "second copy",
                                          .write_data = write_data});
}

}  // namespace residua::ui
