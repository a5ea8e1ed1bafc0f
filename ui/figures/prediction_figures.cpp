#include "engine/analyses/run.h"
#include "ui/charts/plot.h"
#include "ui/charts/prediction_bars.h"
#include "ui/figures/figure_source.h"

namespace residua::ui {

namespace {

FigurePtr prediction_bars(const RunAnalysis& request, FigureSource& from) {
  const RunPtr& run = from.labelled_run();
  const Index position = *request.position;
  Caption caption = from.caption("Next token after " + run->quoted(position), "predictions");
  std::vector<PredictionRow> rows;
  const auto add = [&](const Prediction& each) {
    rows.push_back({each.id, each.log_prob, run->model->vocabulary.text_of(each.id)});
  };
  std::ranges::for_each(request.predictions(*run), add);
  const Index ranked = std::ssize(rows);
  std::optional<TokenId> actual;
  if (position + 1 < run->length()) actual = run->prompt.ids[position + 1];
  if (actual && std::ranges::count(rows, *actual, &PredictionRow::id) == 0)
    add({*actual, -run->token_losses[position]});
  return prediction_chart(std::move(caption), std::move(rows), ranked, actual);
}

FigurePtr loss_text(FigureSource& from) {
  Shading shading{"Loss", 4, {NAN}};
  for (const float loss : from.labelled_run()->token_losses) {
    shading.values.push_back(loss);
    if (std::isfinite(loss)) shading.largest = std::max(shading.largest, loss);
  }
  return text_chart(from.caption("Loss on each token (nats)", "loss-text"),
                    {from.flow(), shading.name, {shading}});
}

FigurePtr token_loss_chart(FigureSource& from) {
  const RunPtr& run = from.labelled_run();
  Caption caption = from.caption("Loss on each token", "token-losses");
  // A point selects the position that predicts its token.
  std::vector<PlotSeries> series{{"After"}};
  if (run->unchanged) series.push_back({"Before"});
  for (Index i = 1; i < run->length(); ++i) {
    const auto x = static_cast<double>(i);
    series[0].points.push_back({x, run->token_losses[i - 1], run->named(i), {.query = i - 1}});
    if (run->unchanged)
      series[1].points.push_back(
          {x, run->unchanged->token_losses[i - 1], run->named(i) + ", before"});
  }
  const auto write_data = [run](CsvWriter& csv) {
    for (const char* column : {"position", "id", "token"}) csv.add(column);
    run->unchanged ? csv.row("loss", "loss_before") : csv.row("loss");
    for (Index i = 1; i < run->length(); ++i) {
      for (const Index number : {i, Index{run->prompt.ids[i]}}) csv.add(number);
      csv.add(run->token_text(i));
      csv.add(run->token_losses[i - 1]);
      run->unchanged ? csv.row(run->unchanged->token_losses[i - 1]) : csv.end_row();
    }
  };
  return plot_figure(std::move(caption), {.x_title = "Position",
                                          .y_title = "Loss (nats)",
                                          .series = series,
                                          .from_zero = true,
                                          .write_data = write_data});
}

}  // namespace

template <>
FigurePtr draw_figure(const RunAnalysis& request, const PromptRunPtr&, FigureSource& from) {
  if (request.figure == RunAnalysis::Figure::Predictions) return prediction_bars(request, from);
  return request.figure == RunAnalysis::Figure::Text ? loss_text(from) : token_loss_chart(from);
}

}  // namespace residua::ui
