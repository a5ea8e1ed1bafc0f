#include <map>
#include <numeric>
#include <set>

#include "engine/analyses/curves.h"
#include "engine/analyses/series.h"
#include "engine/core/strings.h"
#include "ui/charts/interval_plot.h"
#include "ui/charts/plot.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/head_figures.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

QString last_part(const std::string& path) {
  return qt(printable(path)).section('/', -1, -1, QString::SectionSkipEmpty);
}

struct ScoresAtStep {
  Index step;
  const std::vector<float>* values;
};

// A head's colour follows from its number and not its rank, unless an earlier head has taken it.
std::map<Index, Index> colors_of(const std::set<Index>& heads) {
  std::map<Index, Index> colors;
  std::set<Index> taken;
  for (const Index head : heads) {
    if (taken.insert(head % Theme::kSeriesCount).second) colors[head] = head % Theme::kSeriesCount;
  }
  for (const Index head : heads) {
    for (Index slot = 0; !colors.contains(head); ++slot) {
      if (taken.insert(slot).second) colors[head] = slot;
    }
  }
  return colors;
}

// The heads that come out on top are coloured and named; the rest are their backdrop.
Plot head_lines(const std::vector<ScoresAtStep>& steps, Index n_heads, HeadScore score) {
  Plot plot{"Training step", QString(label_of(score)) + " score", {}, {}, true};
  const Index count = steps.empty() ? 0 : std::ssize(*steps.back().values);
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](Index i) { return std::fmax((*steps.back().values)[i], 0); });
  const auto colors = colors_of({order.begin(), order.begin() + std::min<Index>(count, 4)});
  for (const Index i : order) {
    PlotSeries& line = plot.series.emplace_back(PlotSeries{
        .name = title_of(HeadId{i / n_heads, i % n_heads}), .faint = !colors.contains(i)});
    if (!line.faint) line.color = colors.at(i);
    for (const ScoresAtStep& at : steps) {
      if (i < std::ssize(*at.values))
        line.points.push_back({static_cast<double>(at.step), (*at.values)[i],
                               concatenated({line.name, ", step " + qt(grouped(at.step))})});
    }
  }
  if (plot.series.empty()) throw Error("This model has no heads to score", "");
  return plot;
}

// The first loss is that of guessing, and would flatten the rest.
template <class Loss>
std::vector<PlotPoint> loss_line(const train::Log& log, const QString& name, Loss loss) {
  std::vector<PlotPoint> points;
  for (std::size_t i = log.size() > 4 ? 1 : 0; i < log.size(); ++i)
    points.push_back(
        {static_cast<double>(log[i].step), loss(i), name + ", step " + qt(grouped(log[i].step))});
  return points;
}

Plot comparison_curves(const train::Comparison& comparison) {
  Plot plot{"Training step", "Held-out loss (mean of the seeds)"};
  const std::vector<std::string>& activations = comparison.recipe.comparison->activations;
  for (const train::ComparedArm& arm : comparison.arms) {
    std::vector<const train::Log*> logs;
    for (const train::ComparedRun& run : comparison.runs) {
      if (run.activation == arm.activation && run.width == arm.width) logs.push_back(&run.log);
    }
    const auto at = [&](std::size_t i) {
      std::vector<double> losses(logs.size());
      std::ranges::transform(logs, losses.begin(),
                             [&](const train::Log* log) { return log->at(i).held_out_loss; });
      return losses;
    };
    const QString title = qt(train::title_of(arm.activation));
    PlotSeries line{.name = title,
                    .color = std::ranges::find(activations, arm.activation) - activations.begin()};
    line.points =
        loss_line(*logs[0], title + QString(", width %1").arg(arm.width), [&](std::size_t i) {
          const std::vector<double> losses = at(i);
          return std::reduce(losses.begin(), losses.end()) / static_cast<double>(losses.size());
        });
    for (std::size_t i = 0; i < line.points.size(); ++i) {
      const auto [least, most] = std::ranges::minmax(at(i + logs[0]->size() - line.points.size()));
      line.band.emplace_back(least, most);
    }
    plot.series.push_back(std::move(line));
  }
  return plot;
}

IntervalPlot comparison_by_size(const train::Comparison& comparison, bool as_sizes) {
  IntervalPlot plot{
      .x_title = "Parameters in the layers",
      .y_title = as_sizes ? "Equivalent size, as a multiple" : "Held-out loss at the end",
      .joined = true,
      .shares = false,
      .note = "Points are means, and bars run from the lowest seed to the highest."};
  if (as_sizes) {
    plot.rule = 1;
    plot.note += " Baseline's exponent: " + decimal(comparison.baseline.exponent, 3) + ".";
  }
  // The baseline is trained first at each width, so it has every size.
  for (const train::ComparedArm& arm : comparison.arms) {
    const QString title = qt(train::title_of(arm.activation));
    if (plot.series.empty() || plot.series.back().name != title)
      plot.series.push_back({title, {}, std::ssize(plot.series)});
    const double x = std::log(arm.size);
    auto tick = std::ranges::find(plot.ticks, x, &IntervalTick::x);
    if (tick == plot.ticks.end())
      tick = plot.ticks.insert(tick, {x, short_count(static_cast<double>(arm.size))});
    plot.series.back().points.push_back(
        {tick - plot.ticks.begin(), as_sizes ? arm.equivalent_size : arm.loss});
  }
  return plot;
}

FigurePtr live_curves(Caption caption, Plot plot) {
  plot.is_live = true;
  return plot_figure(std::move(caption), std::move(plot));
}

// Scores and losses jump where the training rows grow, which would otherwise pass for phase
// changes.
FigurePtr curves_of_run(const CurvesAnalysis& request, Caption caption, Plot plot) {
  const std::vector<PlotPoint>& points = plot.series.front().points;
  for (const Index step :
       request.runs.size() == 1 ? request.doubling_steps() : std::vector<Index>()) {
    if (!points.empty() && static_cast<double>(step) < points.back().x)
      plot.rules.push_back(static_cast<double>(step));
  }
  plot.rule_label = "Training sequences double in length";
  return live_curves(std::move(caption), std::move(plot));
}

// One run's training and held-out losses, or the held-out losses of several.
FigurePtr loss_curves(const CurvesAnalysis& request, const std::vector<train::Log>& logs,
                      FigureSource& from) {
  const std::vector<std::string>& runs = request.runs;
  Plot plot{"Training step", runs.size() == 1 ? "Loss" : "Held-out loss"};
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const QString name = runs.size() == 1 ? "Held out" : last_part(runs[run]);
    plot.series.push_back({name, {}, loss_line(logs[run], name, [&](std::size_t i) {
                             return logs[run][i].held_out_loss;
                           })});
  }
  if (runs.size() == 1)
    plot.series.push_back({"Training", {}, loss_line(logs[0], "Training", [&](std::size_t i) {
                             return logs[0][i].loss;
                           })});
  Caption caption = from.caption("Loss during training", "loss");
  if (runs.size() > 1) caption.provenance.model.clear();
  return curves_of_run(request, std::move(caption), std::move(plot));
}

FigurePtr score_curves(const CurvesAnalysis& request, const train::Log& log, FigureSource& from) {
  const HeadScore score = *request.score;
  std::vector<ScoresAtStep> steps;
  steps.reserve(log.size());
  for (const train::LogEntry& entry : log)
    steps.push_back({entry.step, &entry.head_scores.at(static_cast<int>(score))});
  return curves_of_run(
      request, from.caption(label_of(score) + QString(" scores during training"), key_of(score)),
      head_lines(steps, log.back().n_heads, score));
}

FigurePtr neuron_curves(const CurvesAnalysis& request, const train::Log& log, FigureSource& from) {
  const train::NeuronMeasure measure = *request.neurons;
  Plot plot{.x_title = "Training step", .y_title = label_of(measure), .from_zero = true};
  for (const train::LogEntry& entry : log) {
    const std::vector<float>& layers = entry.neurons.at(static_cast<int>(measure));
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
      if (layer == plot.series.size()) plot.series.push_back({QString("Layer %1").arg(layer)});
      PlotSeries& line = plot.series[layer];
      line.points.push_back({static_cast<double>(entry.step), layers[layer],
                             line.name + ", step " + qt(grouped(entry.step))});
    }
  }
  if (plot.series.empty()) {
    throw Error("This run's log has no measures of neurons",
                "A model with MLPs gets them as it is trained, or trained further");
  }
  return curves_of_run(
      request, from.caption(label_of(measure) + QString(" during training"), key_of(measure)),
      std::move(plot));
}

}  // namespace

template <>
FigurePtr draw_figure(const CurvesAnalysis& request, const CurvesAnalysis::Logs& all,
                      FigureSource& from) {
  if (request.score) return score_curves(request, all.logs[0], from);
  if (request.neurons) return neuron_curves(request, all.logs[0], from);
  if (!all.comparison) return loss_curves(request, all.logs, from);
  if (all.comparison->arms.empty())
    throw Error(request.runs[0], "none of its runs has finished", "Train it further");
  const Caption caption = from.caption(label_of(*request.figure), key_of(*request.figure));
  if (request.figure == CurvesAnalysis::Figure::Curves)
    return live_curves(caption, comparison_curves(*all.comparison));
  return interval_plot(
      caption,
      comparison_by_size(*all.comparison, request.figure == CurvesAnalysis::Figure::Sizes));
}

template <>
FigurePtr draw_figure(const SeriesAnalysis& request, const train::ScoredSeries& series,
                      FigureSource& from) {
  const HeadScore score = request.score;
  std::vector<ScoresAtStep> steps(series.scores.size());
  for (std::size_t i = 0; i < steps.size(); ++i)
    steps[i] = {series.members[i].step, &series.scores[i].of(score)};
  Plot plot = head_lines(steps, series.scores.at(0).n_heads, score);
  // Steps that are spread over decades would otherwise pile up on the left.
  plot.log_x = steps.size() > 2 && series.members.back().step > 100 * series.members[1].step;
  if (request.mark &&
      std::ranges::count(series.members, *request.mark, &train::SeriesMember::step) > 0)
    plot.rules = {static_cast<double>(*request.mark)};
  return live_curves(from.caption(label_of(score) + QString(" scores by checkpoint"),
                                  key_of(score) + QString("-series")),
                     std::move(plot));
}

}  // namespace residua::ui
