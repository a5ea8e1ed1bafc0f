#include "engine/analyses/clean_up.h"
#include "engine/analyses/stream_spectra.h"
#include "engine/analyses/virtual_weights.h"
#include "engine/core/error.h"
#include "engine/core/strings.h"
#include "ui/charts/plot.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

using Kind = Component::Kind;

Wording line_name(FigureSource& from, const Component& part, Index index) {
  if (part.kind == Kind::Embed || part.kind == Kind::Unembed) return from.label(index);
  if (part.unit) return name_of(part);
  if (part.kind == Kind::Mlp) return name_of(Component::of_unit({kNeuronSpace, part.layer, index}));
  return QString(part.kind == Kind::Positions ? "pos %1" : "dim %1").arg(index);
}

Caption caption_of(FigureSource& from, const VirtualWeights& weights) {
  return from.weights_caption(
      "Virtual weights from " + name_of(weights.writer) + " to " + name_of(weights.reader) +
          ": norm " + significant(weights.norm, 4) + ", relative " + decimal(weights.score, 4),
      "virtual-weights");
}

// Values span orders of magnitude, and a centred matrix has one that is only rounding.
PlotSeries log_series(const QString& name, const std::vector<float>& values, double floor) {
  PlotSeries series{name};
  const double least = floor * std::ranges::max(values);
  for (const float value : values)
    series.points.push_back(
        {static_cast<double>(series.points.size() + 1), value > least ? std::log10(value) : NAN});
  return series;
}

FigurePtr virtual_weight_lists(FigureSource& from, const VirtualWeights& weights) {
  std::vector<RankedList> lists{{"Highest"}, {"Lowest"}};
  for (const int end : {0, 1}) {
    for (const Entry& entry : end == 0 ? weights.highest : weights.lowest) {
      lists[end].rows.push_back({concatenated({line_name(from, weights.writer, entry.row), " → ",
                                               line_name(from, weights.reader, entry.col)}),
                                 entry.value});
    }
  }
  return ranked_lists(caption_of(from, weights), std::move(lists), 250);
}

FigurePtr virtual_weight_heatmap(FigureSource& from, const VirtualWeights& weights) {
  if (weights.matrix.empty()) {
    throw Error("This matrix is " + grouped(weights.rows) + " by " + grouped(weights.cols) +
                    ", too large to draw",
                "Its largest entries are listed");
  }
  return signed_heatmap(
      caption_of(from, weights),
      {numbered_axis(name_of(weights.writer), weights.rows),
       numbered_axis(name_of(weights.reader), weights.cols), weights.matrix, "Weight"});
}

}  // namespace

template <>
FigurePtr draw_figure(const VirtualWeightsAnalysis& request, const VirtualWeights& weights,
                      FigureSource& from) {
  if (request.figure == VirtualWeightsAnalysis::Figure::Matrix)
    return virtual_weight_heatmap(from, weights);
  return virtual_weight_lists(from, weights);
}

template <>
FigurePtr draw_figure(const StreamSpectraAnalysis& request, const StreamSpectra& spectra,
                      FigureSource& from) {
  if (request.figure == StreamSpectraAnalysis::Figure::Joint) {
    return plot_figure(
        from.weights_caption("Joint principal axes of the embedding and the unembedding",
                             "joint-pca"),
        {"Axis",
         "log10 of the share of variance",
         {log_series("Embedding", spectra.embedding_share, 1e-6),
          log_series("Unembedding", spectra.unembedding_share, 1e-6)}});
  }
  return plot_figure(from.weights_caption("Singular values of the embedding and the unembedding",
                                          "stream-spectra"),
                     {"Rank",
                      "log10 of the singular value",
                      {log_series("Embedding", spectra.embedding, 1e-3),
                       log_series("Unembedding", spectra.unembedding, 1e-3)}});
}

template <>
FigurePtr draw_figure(const CleanUpAnalysis&, const CleanUp& found, FigureSource& from) {
  const bool has_mlps = from.architecture().mlp != MlpKind::None;
  std::vector<RankedList> lists{
      {"Neurons: cosine of input and output weights",
       {},
       has_mlps ? "None is negative" : "This model has no MLPs",
       1},
      {"Heads: OV positivity × attention to self", {}, "None has negative positivity", 1}};
  for (const Entry& neuron : found.neurons)
    lists[0].rows.push_back(
        {name_of(Component::of_unit({kNeuronSpace, neuron.row, neuron.col})), neuron.value});
  for (const CleanUpHead& each : found.heads) {
    const QString product = decimal(each.positivity, 3) + " × " + decimal(each.self_attention, 3);
    lists[1].rows.push_back({title_of(each.head),
                             each.positivity * each.self_attention,
                             {each.head},
                             {product, QString(product).replace(u'−', '-')}});
  }
  return ranked_lists(
      from.weights_caption("Components that may erase from the residual stream", "clean-up"),
      std::move(lists), 290);
}

}  // namespace residua::ui
