#include "ui/figures/head_figures.h"

#include "engine/analyses/heads.h"
#include "ui/charts/head_map.h"
#include "ui/charts/plot.h"
#include "ui/figures/figure_source.h"

namespace residua::ui {
namespace {

FigurePtr repeated_loss_chart(const ScoresPtr& scores, FigureSource& from) {
  Caption caption = from.caption("Loss by position on random tokens shown twice", "repeated-loss");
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

}  // namespace

QString meaning_of(HeadScore score) {
  switch (score) {
    case HeadScore::Induction:
      return "Attention to the token that followed this token last time.";
    case HeadScore::PreviousToken:
      return "Attention to the position just before.";
    case HeadScore::DuplicateToken:
      return "Attention to this token's earlier occurrence.";
    case HeadScore::FirstToken:
      return "Attention to position 0, where idle heads rest.";
    case HeadScore::Entropy:
      return "How widely attention is spread, in nats.";
  }
  return {};
}

float ceiling_of(HeadScore score, const HeadScores& scores) {
  if (score != HeadScore::Entropy) return 1;
  double sum = 0;
  const Index queries = std::ssize(scores.losses);
  for (Index keys = 2; keys <= queries + 1; ++keys) sum += std::log(keys);
  return static_cast<float>(sum / static_cast<double>(queries));
}

FigurePtr head_map(Caption caption, const HeadScores& scores, HeadScore score, bool compact) {
  const QString quantity =
      label_of(score) + QString(score == HeadScore::Entropy ? " (nats)" : " score");
  caption.title = quantity + " of each head";
  caption.file_stem = QString("heads-") + key_of(score);
  GridStyle style{.n_layers = scores.n_layers,
                  .n_heads = scores.n_heads,
                  .quantity = quantity,
                  .largest = ceiling_of(score, scores),
                  .compact = compact,
                  .banks = !compact};
  HeadValues values{.shown = key_of(score), .title = label_of(score)};
  for (const HeadScore each : kHeadScores) values.all.push_back({key_of(each), scores.of(each)});
  return head_map_chart(std::move(caption), std::move(style), std::move(values));
}

FigurePtr blank_head_map(const Architecture& architecture) {
  return head_map_chart(
      {}, {.n_layers = architecture.n_layers, .n_heads = architecture.n_heads, .compact = true},
      {});
}

template <>
FigurePtr draw_figure(const HeadsAnalysis& request, const ScoresPtr& scores, FigureSource& from) {
  if (request.figure == HeadsAnalysis::Figure::Loss) return repeated_loss_chart(scores, from);
  return head_map(from.caption({}, {}), *scores, request.score);
}

}  // namespace residua::ui
