#include <numeric>

#include "engine/analyses/measure.h"
#include "engine/analyses/task_attention.h"
#include "engine/analyses/task_lens.h"
#include "engine/analyses/task_scores.h"
#include "ui/charts/plot.h"
#include "ui/figures/breakdowns.h"
#include "ui/figures/task_captions.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

ListRow mean_row(const QString& label, Mean mean) {
  return {.label = label, .value = mean.value, .error = mean.error};
}

FigurePtr measured_means(Caption caption, const Measurement& measured, const QString& metric,
                         const QString& changed) {
  RankedList means{
      metric,
      {mean_row("Clean", average(measured.clean)), mean_row("Corrupt", average(measured.corrupt))}};
  RankedList shares{.title = "Shares",
                    .rows = {mean_row("Accuracy", average(measured.correct))},
                    .full_scale = 1,
                    .has_own_scale = true};
  if (measured.is_changed) {
    means.rows.push_back(mean_row(changed, average(measured.after)));
    shares.rows.insert(shares.rows.begin(), mean_row("Faithfulness", measured.faithfulness()));
    shares.rows.push_back(mean_row("Accuracy after", average(measured.correct_after)));
  }
  return ranked_lists(std::move(caption), {means, shares}, 220);
}

// Each point's `query` is its row.
FigurePtr measured_rows(Caption caption, const Measurement& measured, const QString& metric,
                        const QString& changed) {
  std::vector<Index> order;
  for (Index row = 0; row < measured.size(); ++row) {
    if (!std::isnan(measured.clean[row])) order.push_back(row);
  }
  std::ranges::stable_sort(order, std::greater(), [&](Index row) { return measured.clean[row]; });
  Plot plot{.x_title = "Rows, from the highest clean metric to the lowest",
            .y_title = metric,
            .from_zero = true};
  const auto add = [&](const QString& name, const std::vector<float>& values) {
    PlotSeries& series = plot.series.emplace_back(PlotSeries{name, PlotSeries::Style::Points});
    for (const Index row : order)
      series.points.push_back({static_cast<double>(series.points.size() + 1),
                               values[row],
                               QString("Row %1").arg(row + 1),
                               {.query = row}});
  };
  add("Clean", measured.clean);
  add("Corrupt", measured.corrupt);
  if (measured.is_changed) add(changed, measured.after);
  plot.write_data = caption.write_rows;
  return plot_figure(std::move(caption), std::move(plot));
}

PlotSeries lens_series(const QString& name, const RowTable& values) {
  PlotSeries series{name};
  for (Index layers = 0; layers < values.cols(); ++layers) {
    const Mean mean = values.mean(layers);
    series.points.push_back(
        {static_cast<double>(layers), mean.value,
         layers == 0 ? "The embedding" : QString("After layer %1").arg(layers - 1)});
    if (!std::isnan(mean.error))
      series.band.emplace_back(mean.value - mean.error, mean.value + mean.error);
  }
  return series;
}

}  // namespace

template <>
FigurePtr draw_figure(const MeasureAnalysis& request, const Measurement& measured,
                      FigureSource& from) {
  const PromptTask& task = *from.prompt_task();
  const bool has_circuit = !request.circuit.keep.empty();
  const bool by_row = request.figure == MeasureAnalysis::Figure::Rows;
  const Caption caption =
      task_caption(from, qt(has_circuit ? request.describe_circuit(from) : task.name()),
                   by_row        ? "task-rows"
                   : has_circuit ? "faithfulness"
                                 : "task-means",
                   measured);
  return (by_row ? measured_rows : measured_means)(caption, measured, label_of(task.metric),
                                                   has_circuit ? "Circuit" : "After");
}

template <>
FigurePtr draw_figure(const TaskLensAnalysis&, const TaskLens& lens, FigureSource& from) {
  RowColumns columns{.values = lens.now};
  for (Index layers = 0; layers < lens.now.cols(); ++layers)
    columns.names.push_back("layers_" + std::to_string(layers));
  Plot plot{.x_title = "Layers run (the band is one standard error each way)",
            .y_title = label_of(from.prompt_task()->metric),
            .series = {lens_series("With the interventions", lens.now)}};
  if (lens.measured.is_changed)
    plot.series.insert(plot.series.begin(), lens_series("With no interventions", lens.before));
  plot.write_data = [lens](CsvWriter& csv) {
    csv.row("layers", "value", "standard_error", "before");
    for (Index i = 0; i < lens.now.cols(); ++i)
      csv.row(i, lens.now.mean(i).value, lens.now.mean(i).error,
              lens.measured.is_changed ? lens.before.mean(i).value : NAN);
  };
  return plot_figure(task_caption(from, "Logit lens", "task-lens", lens.measured, columns),
                     std::move(plot));
}

template <>
FigurePtr draw_figure(const TaskAttentionAnalysis& request, const TaskAttention& attention,
                      FigureSource& from) {
  using enum TaskAttentionAnalysis::Figure;
  const Architecture& a = from.architecture();
  std::vector<Mean> means;
  if (request.figure == Head) {
    HeatmapAxis axis;
    for (const std::string& name : attention.positions) axis.labels.push_back(qt(name));
    const Index n = std::ssize(axis.labels);
    for (Index cell = 0; cell < n * n; ++cell) {
      const Mean own =
          attention.of(request.head->layer * a.n_heads + request.head->head, cell / n, cell % n);
      means.push_back(cell % n > cell / n && own.value == 0 ? Mean{} : own);
    }
    SignedHeatmap map =
        map_of_means({"Query", axis.labels}, {"Key", axis.labels}, means, "Attention");
    map.unit_range = true;
    Caption caption =
        task_caption(from, "Mean attention of " + name_of(*request.head),
                     "task-attention-" + qt(request.head->name()), attention.measured);
    // Only the means of these cells are kept.
    caption.write_rows = {};
    return signed_heatmap(std::move(caption), std::move(map));
  }
  RowColumns columns{.values = attention.heads};
  std::vector<ListRow> rows;
  for (const HeadId id : all_heads(a)) {
    means.push_back(attention.heads.mean(std::ssize(means)));
    rows.push_back({title_of(id), 0, {id}});
    columns.names.push_back(id.name());
  }
  Caption caption = task_caption(from, qt("Attention from " + request.from + " to " + request.to),
                                 request.figure == List ? "task-attention-list" : "task-attention",
                                 attention.measured, columns);
  if (request.figure == List)
    return largest_means(std::move(caption), "Attention", rows, means, request.top);
  SignedHeatmap map = component_map(a, means, "Attention");
  map.unit_range = true;
  return signed_heatmap(std::move(caption), std::move(map));
}

template <>
FigurePtr draw_figure(const TaskScoresAnalysis& request, const TaskBreakdowns& rows,
                      FigureSource& from) {
  std::vector<NamedBreakdown> sides;
  std::vector<RankedList> lists;
  for (const std::size_t side : {1, 0}) {
    NamedBreakdown& own =
        sides.emplace_back(NamedBreakdown{side == 1 ? "key" : "query", rows.now[side].means()});
    if (!rows.before.empty()) own.before = rows.before[side].means();
    lists.push_back(mean_breakdown_list(side == 1 ? "Key side" : "Query side", rows.now[side],
                                        own.before ? &*own.before : nullptr, request.top,
                                        request.head));
  }
  const std::string minus = request.no_baseline       ? ", raw"
                            : request.against.empty() ? ", minus the mean key"
                                                      : ", minus " + request.against;
  const QString title = qt("QK attribution of " + request.head->label() + " from " + request.from +
                           " to " + request.to + minus);
  return ranked_lists(task_caption(from, title, "task-scores", rows.measured,
                                   side_by_side(row_columns(rows.now[1], "key:"),
                                                row_columns(rows.now[0], "query:"))),
                      lists, rows.before.empty() ? 230 : 280, breakdown_data(sides));
}

}  // namespace residua::ui
