#include "engine/train/neuron_measures.h"

#include <algorithm>
#include <map>

#include "engine/model/forward.h"

namespace residua::train {
namespace {

constexpr Index kMeasuredTokens = 16'384;
constexpr Index kStrongestPeaks = 20;
constexpr Index kPeaksOnOneToken = 16;

struct RowPeak {
  float value = 0;
  TokenId token = 0;
};

// Of the positive part of one neuron's activations.
struct NeuronTotals {
  double sum = 0;
  double squares = 0;
  std::vector<RowPeak> strongest;  // one from each row, strongest first

  void offer(RowPeak peak) {
    if (!(peak.value > 0)) return;
    strongest.insert(
        std::ranges::upper_bound(strongest, peak.value, std::greater(), &RowPeak::value), peak);
    if (std::ssize(strongest) > kStrongestPeaks) strongest.pop_back();
  }

  bool peaks_on_one_token() const {
    std::map<TokenId, Index> counts;
    return std::ranges::any_of(
        strongest, [&](const RowPeak& peak) { return ++counts[peak.token] == kPeaksOnOneToken; });
  }
};

void add_row_to(std::vector<NeuronTotals>& neurons, const Row& row,
                const std::vector<float>& values) {
  const std::size_t width = neurons.size();
  std::vector<RowPeak> peaks(width);
  for (std::size_t position = 1; position < values.size() / width; ++position) {
    for (std::size_t i = 0; i < width; ++i) {
      const double value = std::max(values[position * width + i], 0.0F);
      neurons[i].sum += value;
      neurons[i].squares += value * value;
      if (value > peaks[i].value) peaks[i] = {static_cast<float>(value), row[position]};
    }
  }
  for (std::size_t i = 0; i < width; ++i) neurons[i].offer(peaks[i]);
}

void add_layer_to(NeuronMeasures& measures, const std::vector<NeuronTotals>& neurons,
                  Index tokens) {
  double live = 0;
  double ratios = 0;
  double with_enough_peaks = 0;
  double on_one_token = 0;
  for (const NeuronTotals& each : neurons) {
    if (each.strongest.empty()) continue;
    ++live;
    ratios += each.sum * each.sum / (each.squares * static_cast<double>(tokens));
    if (std::ssize(each.strongest) < kStrongestPeaks) continue;
    ++with_enough_peaks;
    if (each.peaks_on_one_token()) ++on_one_token;
  }
  const auto add = [&](NeuronMeasure measure, double part, double whole) {
    measures.at(static_cast<int>(measure))
        .push_back(whole > 0 ? static_cast<float>(part / whole) : NAN);
  };
  const auto all = static_cast<double>(neurons.size());
  add(NeuronMeasure::ActivityRatio, ratios, live);
  add(NeuronMeasure::Dead, all - live, all);
  add(NeuronMeasure::OneToken, on_one_token, with_enough_peaks);
}

}  // namespace

const char* definition_of(NeuronMeasure measure) {
  if (measure == NeuronMeasure::Dead)
    return "This is the share of neurons that are never positive on held-out text.";
  if (measure == NeuronMeasure::OneToken)
    return "This is the share of neurons that peak on the same token in at least 16 of their 20 "
           "strongest examples.";
  return "The activity ratio is roughly how often a neuron is active, so lower means sparser.";
}

NeuronMeasures measure_neurons(const Model& model, std::span<const Row> rows) {
  const Architecture& a = model.architecture;
  if (a.mlp == MlpKind::None || a.n_layers == 0) return {};
  const Index length = std::ssize(rows.front()) - 1;
  const Index count =
      std::min(std::ssize(rows), std::max(kMeasuredTokens / length, 2 * kStrongestPeaks));
  std::vector layers(a.n_layers, std::vector<NeuronTotals>(a.d_mlp));
  for (Index i = 0; i < count; ++i) {
    const Row& row = rows[i * std::ssize(rows) / count];
    RowPlan plan{.ids = {row.begin(), row.end() - 1}};
    plan.keep.resize(a.n_layers);
    for (Index layer = 0; layer < a.n_layers; ++layer) {
      plan.keep[layer] = {neuron_site(a, layer), [&, layer](const ConstMatrixRef& site) {
                            add_row_to(layers[layer], row, model.backend->download(site));
                          }};
    }
    forward(model, plan);
  }
  NeuronMeasures measures;
  for (const auto& neurons : layers) add_layer_to(measures, neurons, count * (length - 1));
  return measures;
}

}  // namespace residua::train
