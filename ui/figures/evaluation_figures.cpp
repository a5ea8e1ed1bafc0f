#include <map>

#include "engine/analyses/eval.h"
#include "engine/core/strings.h"
#include "ui/charts/interval_plot.h"
#include "ui/figures/figure_source.h"

namespace residua::ui {
namespace {

QString evaluated_name(const std::string& path) {
  return qt(printable(path)).section('/', -1, -1, QString::SectionSkipEmpty);
}

QString task_title(const std::string& file) { return evaluated_name(file).section('.', 0, 0); }

IntervalPoint accuracy_at(Index tick, const train::Evaluation& result, bool normalized) {
  const Proportion& share =
      normalized && result.normalized.n > 0 ? result.normalized : result.accuracy;
  return {tick, share, share.n};
}

IntervalPlot accuracy_by_task(const train::EvaluationGrid& grid, bool normalized) {
  IntervalPlot plot;
  const Index tasks = std::ssize(grid.files);
  for (const std::string& file : grid.files)
    plot.ticks.push_back({static_cast<double>(plot.ticks.size()), task_title(file)});
  for (Index i = 0; i < std::ssize(grid.results); ++i) {
    const train::Evaluation& result = grid.results[i];
    if (i % tasks == 0)
      plot.series.push_back({evaluated_name(grid.models[i / tasks]), {}, i / tasks});
    plot.series.back().points.push_back(accuracy_at(i % tasks, result, normalized));
    if (i < tasks && result.chance > 0) plot.chance.push_back({result.chance, i});
  }
  return plot;
}

// A line joins the models of one architecture, on one task.
IntervalPlot accuracy_by_size(const train::EvaluationGrid& grid, bool normalized) {
  IntervalPlot plot{.x_title = "Parameters in the layers", .joined = true};
  const Index tasks = std::ssize(grid.files);
  const auto first_result = [&](Index model) -> const train::Evaluation& {
    return grid.results[model * tasks];
  };
  std::map<Index, std::vector<Index>> models_of_size;
  for (Index model = 0; model * tasks < std::ssize(grid.results); ++model)
    models_of_size[first_result(model).model_size].push_back(model);
  if (models_of_size.erase(0) > 0) plot.note = "Models with no layers are left out.";

  struct Member {
    Index model;
    Index tick;
  };
  std::map<std::string, std::vector<Member>> families;
  for (const auto& [size, models] : models_of_size) {
    for (const Index model : models)
      families[first_result(model).architecture].push_back({model, std::ssize(plot.ticks)});
    plot.ticks.push_back({std::log(size), short_count(static_cast<double>(size))});
  }
  if (plot.ticks.empty()) plot.ticks.push_back({0, "0"});
  for (Index task = 0; task < std::min(tasks, std::ssize(grid.results)); ++task) {
    for (const auto& [architecture, members] : families) {
      IntervalSeries line{task_title(grid.files[task]), {}, std::ssize(plot.series)};
      QStringList names;
      for (const auto [model, tick] : members) {
        names << evaluated_name(grid.models[model]);
        if (const Index at = model * tasks + task; at < std::ssize(grid.results))
          line.points.push_back(accuracy_at(tick, grid.results[at], normalized));
      }
      line.name += ": " + names.join(", ");
      plot.series.push_back(std::move(line));
    }
    const double chance = grid.results[task].chance;
    if (!(chance > 0)) continue;
    // Tasks with much the same chance share a line, or their labels would collide.
    const auto same = std::ranges::find_if(
        plot.chance, [&](const ChanceLine& each) { return std::abs(each.y - chance) < 0.005; });
    if (same != plot.chance.end()) {
      same->label += ", " + task_title(grid.files[task]);
    } else {
      plot.chance.push_back({chance, {}, "Chance on " + task_title(grid.files[task])});
    }
  }
  return plot;
}

}  // namespace

template <>
FigurePtr draw_figure(const EvalAnalysis& request, const train::EvaluationGrid& grid,
                      FigureSource& from) {
  const bool by_size = request.figure == EvalAnalysis::Figure::Sizes;
  IntervalPlot plot = (by_size ? accuracy_by_size : accuracy_by_task)(grid, request.normalized);
  plot.y_title = "Accuracy, with 95% intervals";
  if (request.normalized)
    plot.note =
        ("Choices are ranked by log-probability for each character. " + plot.note).trimmed();
  Caption caption = by_size ? from.caption("Accuracy by model size", "accuracy-by-size")
                            : from.caption("Accuracy on tasks", "accuracy");
  if (grid.models.size() > 1) caption.provenance.model.clear();
  return interval_plot(std::move(caption), std::move(plot));
}

}  // namespace residua::ui
