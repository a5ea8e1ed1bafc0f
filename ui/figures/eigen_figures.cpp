#include "engine/analyses/eigen.h"
#include "ui/charts/eigenvalues.h"
#include "ui/charts/plot.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

QString circuit_of(const EigenRequest& request) {
  return request.circuit == Circuit::Ov       ? "OV matrix"
         : request.circuit == Circuit::FullOv ? "full OV circuit"
                                              : "full QK circuit";
}

QString settings_of(FigureSource& from, const EigenRequest& request,
                    std::optional<HeadId> head = {}) {
  QString text = request.through ? " through " + name_of(*request.through) : QString();
  if (request.circuit == Circuit::FullQk && from.architecture().positions == Positions::Rotary)
    text += QString(", distance %1").arg(request.distance);
  if (request.circuit == Circuit::Ov) return text;
  // Heads that read through another are all past the first layer, and so have one embedding.
  const Embedding embedding =
      head || request.through ? from.weights().resolve(request.embedding, head ? head->layer : 1)
                              : request.embedding;
  return text + ", " + phrase_of(embedding, from.architecture());
}

FigurePtr eigen_plane(FigureSource& from, const Spectra& spectra, HeadId head) {
  const EigenRequest& request = spectra.request;
  return eigen_plane_chart(
      from.weights_caption("Eigenvalues of " + name_of(head) + "'s " + circuit_of(request) +
                               settings_of(from, request, head),
                           "eigenvalues-" + qt(head.name())),
      {head, spectra.find(head)->eigenvalues}, spectra.random);
}

FigurePtr eigen_grid(FigureSource& from, const Spectra& spectra, std::optional<HeadId> only) {
  const EigenRequest& request = spectra.request;
  std::vector<HeadEigenvalues> heads;
  heads.reserve(spectra.heads.size());
  for (const HeadSpectrum& each : spectra.heads) heads.emplace_back(each.head, each.eigenvalues);
  const Architecture& a = from.architecture();
  const QString shown = only ? QString(name_of(*only)) : "each head";
  return eigen_grid_chart(from.weights_caption("Eigenvalues of " + shown + "'s " +
                                                   circuit_of(request) + settings_of(from, request),
                                               "eigenvalues"),
                          a.n_layers, a.n_heads, std::move(heads));
}

FigurePtr positivity_histogram(FigureSource& from, const Spectra& spectra) {
  constexpr int kBins = 20;
  PlotSeries bins{"Heads", PlotSeries::Style::Bars};
  for (int i = 0; i < kBins; ++i) {
    const QString range =
        decimal(2.0 * i / kBins - 1, 1) + " to " + decimal(2.0 * (i + 1) / kBins - 1, 1);
    bins.points.push_back(
        {(2.0 * i + 1) / kBins - 1, 0, {range, QString(range).replace(u'−', '-')}});
  }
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
      from.weights_caption("Positivity of the " + circuit_of(request) + settings_of(from, request),
                           "positivity"),
      {.x_title = {"Eigenvalue positivity", "Positivity"},
       .y_title = "Heads",
       .series = {bins},
       .range = QRectF(-1, 0, 2, tallest * 1.05),
       .is_live = true});
}

FigurePtr induction_scatter(FigureSource& from, const Spectra& qk, const Spectra& ov,
                            const HeadScores& scores) {
  PlotSeries series{"Heads", PlotSeries::Style::Points};
  std::vector<HeadId> order = scores.ranked(HeadScore::Induction);
  // The strongest are drawn last, on top.
  std::ranges::reverse(order);
  constexpr Index kMostNamed = 6;
  const float least_named = std::max(
      0.5F * scores.of(HeadScore::Induction, order.back()),
      scores.of(HeadScore::Induction, *(order.end() - std::min(kMostNamed, std::ssize(order)))));
  for (const HeadId id : order) {
    const HeadSpectrum* matching = qk.find(id);
    const float induction = scores.of(HeadScore::Induction, id);
    if (matching != nullptr)
      series.points.push_back({matching->positivity,
                               ov.find(id)->positivity,
                               title_of(id),
                               {id},
                               induction,
                               induction >= least_named});
  }
  return plot_figure(
      from.weights_caption("Matching against copying" + settings_of(from, qk.request),
                           "induction-scatter"),
      {.x_title =
           concatenated({"Positivity of QK through ", name_of(*qk.request.through), " (matching)"}),
       .y_title = "Positivity of full OV (copying)",
       .series = {series},
       .range = QRectF(-1.06, -1.06, 2.44, 2.44),  // with room for names round the corner
       .shade_title = "Induction score",
       .is_live = true});
}

FigurePtr copying_list(FigureSource& from, const Spectra& spectra, const CopyingTests& tests) {
  const HeadSpectrum& spectrum = spectra.heads[0];
  const EigenRequest& request = spectra.request;
  RankedList list{{QString("Full OV circuit, on %1 random tokens").arg(tests.sample),
                   QString("Full OV, on %1 tokens").arg(tests.sample)},
                  {{{"Eigenvalue positivity", "Positivity"}, spectrum.positivity},
                   {{"Share that raise their own logit", "Raises itself"}, tests.positive_diagonal},
                   {{"Share in their own top 5", "Own top 5"}, tests.own_top_5},
                   {{"Share that are their own top 1", "Own top 1"}, tests.own_top_1}}};
  list.full_scale = 1;
  return ranked_lists(from.weights_caption("Copying by " + name_of(spectrum.head) +
                                               settings_of(from, request, spectrum.head),
                                           "copying"),
                      {list});
}

}  // namespace

template <>
FigurePtr draw_figure(const EigenAnalysis& request, const Spectra& spectra, FigureSource& from) {
  using enum EigenAnalysis::Figure;
  if (request.figure == Plane) return eigen_plane(from, spectra, *request.head);
  if (request.figure == Tests) return copying_list(from, spectra, request.copying(from));
  if (request.figure == Induction)
    return induction_scatter(from, spectra, *request.full_ov(from), *from.scores());
  return request.figure == Grid ? eigen_grid(from, spectra, request.head)
                                : positivity_histogram(from, spectra);
}

}  // namespace residua::ui
