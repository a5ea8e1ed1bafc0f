#include "ui/figures/eigen_figures.h"

#include "ui/charts/eigenvalues.h"
#include "ui/charts/plot.h"

namespace residua::ui {
namespace {

QString name_of(const EigenRequest& request) {
  constexpr std::array kNames{"OV", "Full OV", "Full QK"};
  return kNames.at(static_cast<int>(request.circuit));
}

QString settings_of(const WeightsSource& from, const EigenRequest& request) {
  QString text = request.through ? " through " + qt(request.through->name()) : QString();
  if (request.circuit == Circuit::FullQk &&
      from.model->architecture().positions == Positions::Rotary)
    text += QString(", distance %1").arg(request.distance);
  if (request.circuit == Circuit::Ov) return text;
  return text + ", " +
         (request.embedding == Embedding::Auto ? "default" : key_of(request.embedding)) +
         " vectors";
}

CommandLine command_of(const WeightsSource& from, const EigenRequest& request, const char* figure) {
  CommandLine line = from.command("eigen")
                         .option("--circuit", key_of(request.circuit))
                         .option("--embedding", key_of(request.embedding));
  if (request.through) line.option("--through", request.through->name());
  if (request.distance != 0) line.option("--distance", std::to_string(request.distance));
  return line.option("--figure", figure);
}

}  // namespace

FigurePtr eigen_plane(const WeightsSource& from, const Spectra& spectra, HeadId head) {
  const EigenRequest& request = spectra.request;
  return eigen_plane_chart(
      from.caption(
          name_of(request) + " eigenvalues of head " + qt(head.name()) + settings_of(from, request),
          "eigenvalues-" + qt(head.name()),
          command_of(from, request, "plane").option("--head", head.name())),
      {head, spectra.find(head)->eigenvalues}, spectra.random);
}

FigurePtr eigen_grid(const WeightsSource& from, const Spectra& spectra) {
  const EigenRequest& request = spectra.request;
  std::vector<HeadEigenvalues> heads;
  heads.reserve(spectra.heads.size());
  for (const HeadSpectrum& each : spectra.heads) heads.emplace_back(each.head, each.eigenvalues);
  const Architecture& a = from.model->architecture();
  return eigen_grid_chart(
      from.caption(name_of(request) + " eigenvalues of every head" + settings_of(from, request),
                   "eigenvalues", command_of(from, request, "grid")),
      a.n_layers, a.n_heads, std::move(heads));
}

FigurePtr positivity_histogram(const WeightsSource& from, const Spectra& spectra) {
  constexpr int kBins = 20;
  PlotSeries bins{"Heads", PlotSeries::Style::Bars};
  for (int i = 0; i < kBins; ++i)
    bins.points.push_back(
        {(2.0 * i + 1) / kBins - 1, 0,
         decimal(2.0 * i / kBins - 1, 1) + " to " + decimal(2.0 * (i + 1) / kBins - 1, 1)});
  double tallest = 5;
  for (const HeadSpectrum& each : spectra.heads) {
    if (std::isnan(each.positivity)) continue;
    tallest = std::max(
        tallest,
        ++bins.points[std::clamp(static_cast<int>((each.positivity + 1) / 2 * kBins), 0, kBins - 1)]
              .y);
  }
  const EigenRequest& request = spectra.request;
  return plot_figure(from.caption(name_of(request) + " positivity" + settings_of(from, request),
                                  "positivity", command_of(from, request, "histogram")),
                     {"Positivity", "Heads", {bins}, QRectF(-1, 0, 2, tallest * 1.05)});
}

FigurePtr induction_scatter(const WeightsSource& from, const Spectra& qk, const Spectra& ov,
                            const HeadScores& scores) {
  PlotSeries series{"Heads", PlotSeries::Style::Points};
  std::vector<HeadId> order = scores.ranked(HeadScore::Induction);
  // The strongest are drawn last, on top.
  std::ranges::reverse(order);
  for (const HeadId id : order) {
    const HeadSpectrum* matching = qk.find(id);
    const float induction = scores.of(HeadScore::Induction, id);
    if (matching != nullptr)
      series.points.push_back({matching->positivity,
                               ov.find(id)->positivity,
                               "Head " + qt(id.name()),
                               {id},
                               induction});
  }
  CommandLine line =
      command_of(from, qk.request, "induction").flag("--no-bos", !scores.provenance.start_token);
  return plot_figure(from.caption("Matching against copying" + settings_of(from, qk.request),
                                  "induction-scatter", line),
                     {"Positivity of QK through " + qt(qk.request.through->name()) + " (matching)",
                      "Positivity of full OV (copying)",
                      {series},
                      QRectF(-1.06, -1.06, 2.12, 2.12),
                      false,
                      "Induction score"});
}

FigurePtr copying_list(const WeightsSource& from, const EigenRequest& request,
                       const HeadSpectrum& spectrum, const CopyingTests& tests) {
  RankedList list{QString("Full OV, on %1 tokens").arg(tests.sample),
                  {{"Positivity", spectrum.positivity},
                   {"Raises itself", tests.positive_diagonal},
                   {"Own top 5", tests.own_top_5},
                   {"Own top 1", tests.own_top_1}}};
  list.full_scale = 1;
  return ranked_lists(
      from.caption("Copying by " + qt(spectrum.head.name()), "copying",
                   command_of(from, request, "tests").option("--head", spectrum.head.name())),
      {list});
}

}  // namespace residua::ui
