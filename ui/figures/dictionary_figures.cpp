#include "engine/analyses/dictionary_curves.h"
#include "engine/analyses/dictionary_fit.h"
#include "engine/analyses/features.h"
#include "engine/core/strings.h"
#include "engine/units/labels.h"
#include "ui/charts/plot.h"
#include "ui/charts/token_text.h"
#include "ui/figures/diagram_parts.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

FigurePtr feature_list(const ActiveFeatures& found, Index position, Index top, FigureSource& from) {
  const Labels labels = read_labels(from.model()->weights_hash);
  const std::span active = found.by_position[position];
  RankedList list{"Activation", {}, "No feature is active"};
  for (const auto& [id, value] : active.first(std::min(top, std::ssize(active)))) {
    const QString label = label_text(label_in(labels, id));
    list.rows.push_back({{qt(id.label()) + (label.isEmpty() ? "" : "  " + label), qt(id.name())},
                         value,
                         target_of(id)});
  }
  const auto write = [all = found.by_position](CsvWriter& csv) {
    csv.row("position", "layer", "feature", "activation");
    for (Index at = 0; at < std::ssize(all); ++at) {
      for (const auto& [id, value] : all[at]) csv.row(at, id.layer, id.index, value);
    }
  };
  const QString title = qt(counted(std::ssize(active), "active feature")) + " on " +
                        named_token(from.label(found.prompt.ids[position]), position);
  return ranked_lists(from.caption(title, "features"), {list}, 210, write);
}

std::function<void(CsvWriter&)> fit_data(const std::vector<LayerFit>& fits) {
  return [fits](CsvWriter& csv) {
    csv.row("layer", "tokens", "l0", "variance_explained", "loss_recovered", "clean_loss",
            "spliced_loss", "zeroed_loss", "active_features");
    for (const LayerFit& fit : fits)
      csv.row(fit.layer, fit.tokens, fit.l0, fit.variance_explained, fit.loss_recovered(),
              fit.clean_loss, fit.spliced_loss, fit.zeroed_loss, fit.active_features);
  };
}

std::vector<RankedList> fit_lists(const std::vector<LayerFit>& fits) {
  if (fits.size() == 1) {
    const LayerFit& fit = fits[0];
    return {{.title = "Share of a perfect fit",
             .rows = {{"Variance explained", fit.variance_explained},
                      {"Loss recovered", fit.loss_recovered()}},
             .full_scale = 1,
             .has_own_scale = true},
            {.title = "The model's loss",
             .rows = {{"Unchanged", fit.clean_loss},
                      {"Reconstructed", fit.spliced_loss},
                      {"Zeroed", fit.zeroed_loss}},
             .has_own_scale = true},
            {.title = "Active features on a token",
             .rows = {{.label = "Mean (L0)", .value = fit.l0, .summary = true}},
             .has_own_scale = true}};
  }
  std::vector<RankedList> lists{
      {.title = "Variance explained", .full_scale = 1, .has_own_scale = true},
      {.title = "Loss recovered", .full_scale = 1, .has_own_scale = true},
      {.title = "L0", .has_own_scale = true}};
  for (const LayerFit& fit : fits) {
    const QString name = QString("Layer %1").arg(fit.layer);
    lists[0].rows.push_back({name, fit.variance_explained});
    lists[1].rows.push_back({name, fit.loss_recovered()});
    lists[2].rows.push_back({name, fit.l0});
  }
  return lists;
}

}  // namespace

template <>
FigurePtr draw_figure(const FeaturesAnalysis& request, const ActiveFeatures& found,
                      FigureSource& from) {
  const Index position = from.position(request.position);
  if (request.figure == FeaturesAnalysis::Figure::List)
    return feature_list(found, position, request.top, from);
  Shading shading{"Relative error", 4, found.relative_errors, 1e-6F};
  shading.values[0] = NAN;
  for (const float error : shading.values) {
    if (std::isfinite(error)) shading.largest = std::max(shading.largest, error);
  }
  from.run();
  return text_chart(
      from.caption("Reconstruction error, relative to the activation's length", "feature-errors"),
      {from.flow(), shading.name, {shading}, position});
}

template <>
FigurePtr draw_figure(const DictionaryFitAnalysis& request, const std::vector<LayerFit>& fits,
                      FigureSource& from) {
  const QString title = qt("Fit of " + printable(from.dictionary()->files().name()) + " on " +
                           counted(fits[0].tokens, "token")) +
                        (request.corpus.paths.empty() ? " of sample text" : "");
  return ranked_lists(from.caption(title, "dictionary-fit"), fit_lists(fits),
                      fits.size() == 1 ? 300 : 200, fit_data(fits));
}

template <>
FigurePtr draw_figure(const DictionaryCurvesAnalysis& request, const train::DictionaryRun& run,
                      FigureSource& from) {
  const bool of_dead = request.figure == DictionaryCurvesAnalysis::Figure::Dead;
  const QString quantity = of_dead ? "Dead features (%)" : "Variance explained";
  PlotSeries line{quantity};
  for (const train::DictionaryLogEntry& entry : run.log) {
    line.points.push_back({static_cast<double>(entry.step),
                           of_dead ? 100 * entry.dead_share : entry.variance_explained,
                           qt("Step " + grouped(entry.step))});
  }
  const QString title =
      of_dead ? qt("Features that have been silent for " + counted(run.recipe.dead_after, "token"))
              : "Variance explained of each batch, before it is trained on";
  return plot_figure(from.caption(title, of_dead ? "dead-features" : "variance-explained"),
                     {.x_title = "Step",
                      .y_title = quantity,
                      .series = {line},
                      .from_zero = true,
                      .is_live = true});
}

}  // namespace residua::ui
