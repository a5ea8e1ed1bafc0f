#include "ui/figures/prediction_figures.h"

#include "ui/charts/plot.h"
#include "ui/charts/prediction_bars.h"
#include "ui/figures/command_line.h"

namespace residua::ui {

FigurePtr prediction_bars(const RunPtr& run, Index position) {
  Caption caption{"Next token after " + run->quoted(position), "predictions",
                  CommandLine("run", *run)
                      .option("--figure", "predictions")
                      .option("--position", std::to_string(position))
                      .text(),
                  run->provenance};
  std::vector<PredictionRow> rows;
  const auto add = [&](const Prediction& each) {
    rows.push_back({each.id, each.log_prob, run->model->vocabulary.text_of(each.id)});
  };
  std::ranges::for_each(run->predictions[position], add);
  const Index ranked = std::ssize(rows);
  std::optional<TokenId> actual;
  if (position + 1 < run->length()) actual = run->prompt.ids[position + 1];
  if (actual && std::ranges::count(rows, *actual, &PredictionRow::id) == 0)
    add({*actual, -run->token_losses[position]});
  return prediction_chart(std::move(caption), std::move(rows), ranked, actual);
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
