#include "ui/figures/study_figures.h"

#include <set>

#include "engine/core/strings.h"
#include "ui/charts/document_layout.h"
#include "ui/charts/interval_plot.h"
#include "ui/figures/figure_source.h"

namespace residua::ui {
namespace {

IntervalPoint point_of(Index tick, const Proportion& share) { return {tick, share, share.n}; }

// The SoLU paper's figure 4 if every arm has a size, and otherwise the arms side by side.
void plot_arms(IntervalPlot& plot, const study::Report& report) {
  const std::vector<study::Arm>& arms = report.study.plan().arms;
  plot.joined =
      std::ranges::all_of(arms, [](const study::Arm& arm) { return arm.size().has_value(); });
  if (!plot.joined) {
    for (Index i = 0; i < std::ssize(arms); ++i) {
      plot.ticks.push_back({static_cast<double>(i), qt(arms[i].name)});
      plot.series.push_back({qt(arms[i].name), {point_of(i, report.arms[i].share)}, i});
    }
    plot.shows_values = true;
    if (report.arms[0].one_token.n == 0) return;
    plot.series.push_back({"Strongest examples are one token (no rater)", {}, kNeutralColor, true});
    for (Index i = 0; i < std::ssize(arms); ++i)
      plot.series.back().points.push_back(point_of(i, report.arms[i].one_token));
    return;
  }
  plot.x_title = "Model size";
  std::set<double> sizes;
  for (const study::Arm& arm : arms) sizes.insert(*arm.size());
  for (const double size : sizes) plot.ticks.push_back({std::log(size), short_count(size)});
  for (std::size_t i = 0; i < arms.size(); ++i) {
    auto series = std::ranges::find(plot.series, qt(arms[i].label()), &IntervalSeries::name);
    if (series == plot.series.end())
      series = plot.series.insert(series, {qt(arms[i].label()), {}, std::ssize(plot.series)});
    series->points.push_back(
        point_of(std::distance(sizes.begin(), sizes.find(*arms[i].size())), report.arms[i].share));
    std::ranges::stable_sort(series->points, {}, &IntervalPoint::tick);
  }
}

template <class Fill>
void plot_each_arm(IntervalPlot& plot, const study::Report& report, Fill fill) {
  for (Index i = 0; i < std::ssize(report.arms); ++i) {
    plot.series.push_back({qt(report.study.plan().arms[i].name), {}, i});
    fill(report.arms[i], plot.series.back().points);
  }
}

void plot_raters(IntervalPlot& plot, const study::Report& report) {
  plot.x_title = "Rater";
  for (const study::RaterProgress& rater : report.raters)
    plot.ticks.push_back({static_cast<double>(plot.ticks.size()), qt(rater.name)});
  plot_each_arm(plot, report, [](const study::ArmResult& arm, std::vector<IntervalPoint>& points) {
    for (const Proportion& share : arm.by_rater)
      points.push_back(point_of(std::ssize(points), share));
  });
}

void plot_layers(IntervalPlot& plot, const study::Report& report) {
  plot.x_title = "Layer";
  plot.joined = true;
  std::set<Index> layers;
  for (const study::ArmResult& arm : report.arms) {
    for (const auto& [layer, share] : arm.by_layer) layers.insert(layer);
  }
  for (const Index layer : layers)
    plot.ticks.push_back({static_cast<double>(layer), QString::number(layer)});
  plot_each_arm(plot, report, [&](const study::ArmResult& arm, std::vector<IntervalPoint>& points) {
    for (const auto& [layer, share] : arm.by_layer)
      points.push_back(point_of(std::distance(layers.begin(), layers.find(layer)), share));
  });
}

void plot_misfits(IntervalPlot& plot, const study::Report& report,
                  std::array<study::Spectrum, 2> study::ArmResult::* misfits) {
  if (report.study.plan().task != study::TaskKind::Spectrum)
    throw Error("This study's task was not the spectrum task, so it has no such figure", "");
  plot.y_title = "Examples that do not fit the rule";
  plot.joined = true;
  for (Index i = 0; i < std::ssize(report.arms); ++i) {
    const bool has_ln = report.study.key().arms[i].has_ln;
    for (int site = 0; site < (has_ln ? 2 : 1); ++site) {
      const char* where = !has_ln ? "" : site == 0 ? ", before the LN" : ", after the LN";
      plot.series.push_back({qt(report.study.plan().arms[i].name) + where, {}, i, site == 1});
      std::vector<IntervalPoint>& points = plot.series.back().points;
      for (const Proportion& share : (report.arms[i].*misfits).at(site))
        points.push_back(point_of(std::ssize(points), share));
    }
  }
}

// The SoLU paper's figure 9.
void plot_spectrum(IntervalPlot& plot, const study::Report& report) {
  plot_misfits(plot, report, &study::ArmResult::misfits);
  plot.x_title = "Activation, as a share of the neuron's maximum";
  double from = 0;
  for (const double end : study::kBandEnds) {
    plot.ticks.push_back({static_cast<double>(plot.ticks.size()),
                          end == 0 ? "Silent" : QString("%1–%2%").arg(100 * from).arg(100 * end)});
    from = end;
  }
}

void plot_spectrum_by_rank(IntervalPlot& plot, const study::Report& report) {
  plot_misfits(plot, report, &study::ArmResult::misfits_by_rank);
  if (!report.study.plan().is_registered())
    throw Error("This study was made before ranks were recorded, so it has no such figure", "");
  plot.x_title = "Activation, by its rank among the corpus's tokens";
  plot.ticks = {{0, "Silent"}, {1, "Lower"}};
  for (const double rank : std::span(study::kBandRanks).subspan(2))
    plot.ticks.push_back(
        {static_cast<double>(plot.ticks.size()), QString("Top %1%").arg(100 * rank)});
}

}  // namespace

template <>
FigurePtr draw_figure(const StudyReportAnalysis& request,
                      const StudyReportAnalysis::Results& results, FigureSource& from) {
  const study::Report& report = results.report;
  const study::TaskKind task = report.study.plan().task;
  const StudyFigure which = *request.figure;
  const QString outcome =
      task == study::TaskKind::Intruder ? "Intruders found" : "Interpretable neurons";
  const std::map<StudyFigure, std::pair<QString, decltype(&plot_arms)>> figures{
      {StudyFigure::Arms, {outcome + " by arm", plot_arms}},
      {StudyFigure::Raters, {outcome + " by rater", plot_raters}},
      {StudyFigure::Layers, {outcome + " by layer", plot_layers}},
      {StudyFigure::SpectrumTask, {"How far down the rule holds", plot_spectrum}},
      {StudyFigure::SpectrumByRank,
       {"How far down the rule holds, by rank", plot_spectrum_by_rank}},
      {StudyFigure::Tables, {"Results", nullptr}}};
  const auto& [title, fill] = figures.at(which);
  const Caption caption = from.caption(title, QString("study-") + key_of(which));
  if (which == StudyFigure::Tables) return tables_figure(caption, study::tables_of(report));
  IntervalPlot plot{
      .y_title = QString(study::outcome_of(task)) + ", with 95% intervals",
      .note = qt(caveat_of(report, which == StudyFigure::Raters ? study::Among::AllRaters
                                                                : study::Among::MainFindings))};
  if (task == study::TaskKind::Intruder) {
    // A majority of guesses is right less often than one guess.
    double sum = 0;
    double neurons = 0;
    for (const study::ArmResult& arm : report.arms) {
      sum += arm.share.n > 0 ? arm.chance * arm.share.n : 0;
      neurons += arm.share.n;
    }
    plot.rule = which == StudyFigure::Raters || neurons == 0 ? 0.2 : sum / neurons;
    plot.rule_label = "chance";
  }
  fill(plot, report);
  return interval_plot(caption, std::move(plot));
}

FigurePtr study_figure(const study::Report& report, StudyFigure which) {
  return figure_of(StudyReportAnalysis{fs::absolute(report.study.path()), which},
                   {nullptr, report});
}

bool is_worth_drawing(const study::Report& report, StudyFigure which) {
  const study::Plan& plan = report.study.plan();
  const bool is_spectrum = plan.task == study::TaskKind::Spectrum;
  return which == StudyFigure::Raters           ? plan.raters.size() > 1
         : which == StudyFigure::Layers         ? report.has_several_layers()
         : which == StudyFigure::SpectrumTask   ? is_spectrum
         : which == StudyFigure::SpectrumByRank ? is_spectrum && plan.is_registered()
                                                : true;
}

}  // namespace residua::ui
