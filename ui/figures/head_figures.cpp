#include "ui/figures/head_figures.h"

#include "ui/charts/head_map.h"
#include "ui/charts/plot.h"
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
  GridStyle style{.n_layers = scores->n_layers,
                  .n_heads = scores->n_heads,
                  .quantity = quantity,
                  .largest = ceiling_of(score, *scores),
                  .compact = compact,
                  .banks = !compact};
  HeadValues values{.shown = key_of(score), .title = title_of(score)};
  for (const HeadScore each : kHeadScores) values.all.push_back({key_of(each), scores->of(each)});
  return head_map_chart(std::move(caption), std::move(style), std::move(values));
}

FigurePtr blank_head_map(const Architecture& architecture) {
  return head_map_chart(
      {}, {.n_layers = architecture.n_layers, .n_heads = architecture.n_heads, .compact = true},
      {});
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
