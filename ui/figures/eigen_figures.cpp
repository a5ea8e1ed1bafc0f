#include "engine/analyses/eigen.h"
#include "ui/charts/eigenvalues.h"
#include "ui/charts/plot.h"
#include "ui/figures/figure_source.h"

namespace residua::ui {
namespace {

QString name_of(const EigenRequest& request) { return label_of(request.circuit); }

QString settings_of(FigureSource& from, const EigenRequest& request) {
  QString text = request.through ? " through " + qt(request.through->name()) : QString();
  if (request.circuit == Circuit::FullQk && from.architecture().positions == Positions::Rotary)
    text += QString(", distance %1").arg(request.distance);
  if (request.circuit == Circuit::Ov) return text;
  return text + ", " +
         (request.embedding == Embedding::Auto ? "default" : key_of(request.embedding)) +
         " vectors";
}

FigurePtr eigen_plane(FigureSource& from, const Spectra& spectra, HeadId head) {
  const EigenRequest& request = spectra.request;
  return eigen_plane_chart(from.weights_caption(name_of(request) + " eigenvalues of head " +
                                                    qt(head.name()) + settings_of(from, request),
                                                "eigenvalues-" + qt(head.name())),
                           {head, spectra.find(head)->eigenvalues}, spectra.random);
}

FigurePtr eigen_grid(FigureSource& from, const Spectra& spectra, std::optional<HeadId> only) {
  const EigenRequest& request = spectra.request;
  std::vector<HeadEigenvalues> heads;
  heads.reserve(spectra.heads.size());
  for (const HeadSpectrum& each : spectra.heads) heads.emplace_back(each.head, each.eigenvalues);
  const Architecture& a = from.architecture();
  const QString shown = only ? "head " + qt(only->name()) : QString("every head");
  return eigen_grid_chart(from.weights_caption(name_of(request) + " eigenvalues of " + shown +
                                                   settings_of(from, request),
                                               "eigenvalues"),
                          a.n_layers, a.n_heads, std::move(heads));
}

FigurePtr positivity_histogram(FigureSource& from, const Spectra& spectra) {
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
  return plot_figure(
      from.weights_caption(name_of(request) + " positivity" + settings_of(from, request),
                           "positivity"),
      {"Positivity", "Heads", {bins}, QRectF(-1, 0, 2, tallest * 1.05)});
}

FigurePtr induction_scatter(FigureSource& from, const Spectra& qk, const Spectra& ov,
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
  return plot_figure(
      from.weights_caption("Matching against copying" + settings_of(from, qk.request),
                           "induction-scatter"),
      {"Positivity of QK through " + qt(qk.request.through->name()) + " (matching)",
       "Positivity of full OV (copying)",
       {series},
       QRectF(-1.06, -1.06, 2.12, 2.12),
       false,
       "Induction score"});
}

FigurePtr copying_list(FigureSource& from, const HeadSpectrum& spectrum,
                       const CopyingTests& tests) {
  RankedList list{QString("Full OV, on %1 tokens").arg(tests.sample),
                  {{"Positivity", spectrum.positivity},
                   {"Raises itself", tests.positive_diagonal},
                   {"Own top 5", tests.own_top_5},
                   {"Own top 1", tests.own_top_1}}};
  list.full_scale = 1;
  return ranked_lists(from.weights_caption("Copying by " + qt(spectrum.head.name()), "copying"),
                      {list});
}

}  // namespace

template <>
FigurePtr draw_figure(const EigenAnalysis& request, const Spectra& spectra, FigureSource& from) {
  using enum EigenAnalysis::Figure;
  if (request.figure == Plane) return eigen_plane(from, spectra, *request.head);
  if (request.figure == Tests) return copying_list(from, spectra.heads[0], request.copying(from));
  if (request.figure == Induction)
    return induction_scatter(from, spectra, *request.full_ov(from), *from.scores());
  return request.figure == Grid ? eigen_grid(from, spectra, request.head)
                                : positivity_histogram(from, spectra);
}

}  // namespace residua::ui
