#include "engine/units/unit_weights.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/circuits/row_lengths.h"
#include "engine/core/strings.h"
#include "engine/model/fingerprint.h"
#include "engine/model/forward.h"

namespace residua {
namespace {

using Kind = Component::Kind;

void add_neurons(std::vector<Link>& links, const Matrix& direction, const Matrix& others,
                 Index layer) {
  const std::vector<float> products = (direction * others.transposed()).values();
  const std::vector<float> lengths = lengths_of(others);
  const float own = lengths_of(direction)[0];
  for (Index i = 0; i < others.rows; ++i)
    links.push_back({{Kind::Neurons, layer, i}, products[i] / (own * lengths[i])});
}

float composition_with(const Matrix& direction, const LowRank& matrix) {
  return static_cast<float>(lengths_of(matrix.applied_to(direction))[0] /
                            (lengths_of(direction)[0] * matrix.norm()));
}

void keep_strongest(std::vector<Link>& links, Index top) {
  std::erase_if(links, [](const Link& link) { return !std::isfinite(link.weight); });
  std::ranges::stable_sort(links, std::greater(),
                           [](const Link& link) { return std::abs(link.weight); });
  links.resize(std::min(top, std::ssize(links)));
}

}  // namespace

Unit parse_neuron(const std::string& name, const Architecture& a) {
  if (a.mlp == MlpKind::None || a.n_layers == 0)
    throw Error("This model has no MLPs, and so no neurons", "");
  const std::size_t dot = name.find('.');
  const auto layer = parse_index(name.substr(0, dot));
  const auto index = dot == name.npos ? std::nullopt : parse_index(name.substr(dot + 1));
  if (layer && index && *layer < a.n_layers && *index < a.d_mlp)
    return {kNeuronSpace, *layer, *index};
  throw Error("The model has no neuron '" + excerpt(name) + "'",
              fmt::format("Write LAYER.INDEX, from 0.0 to {}.{}", a.n_layers - 1, a.d_mlp - 1));
}

void require_same_weights(const NeuronIndex& index, const Model& model) {
  const IndexInfo& info = index.info();
  if (info.provenance.weights_hash == model.weights_hash &&
      info.architecture == layers_fingerprint(model.architecture))
    return;
  throw Error(index.path(),
              "this index is from other weights or another config (" + info.provenance.model +
                  ", as it was when scanned)",
              "Open that model, or scan this one");
}

std::vector<std::vector<float>> activations_of(const Model& model, const UnitId& unit,
                                               const std::vector<std::vector<TokenId>>& texts,
                                               const Task& task) {
  parse_neuron(unit.name(), model.architecture);
  if (unit.kind == UnitKind::AfterLn && !model.architecture.mlp_norm)
    throw Error("This model has no LayerNorm after its neurons", "Only SoLU models do");
  const Site site = unit.kind == UnitKind::AfterLn ? Site{SiteKind::MlpPost, unit.layer}
                                                   : neuron_site(model.architecture, unit.layer);
  std::vector<std::vector<float>> values(texts.size());
  for (Index next = 0; next < std::ssize(texts);) {
    task.report({"Running the model", next, std::ssize(texts)});
    std::vector<RowPlan> plans;
    for (Index tokens = 0; next < std::ssize(texts) && tokens < 512;
         tokens += std::ssize(texts[next++])) {
      plans.push_back({.ids = texts[next], .keep = {{site, [&, next](const ConstMatrixRef& x) {
                                                       values[next] = model.backend->download(
                                                           x.col_range(unit.index, 1));
                                                     }}}});
    }
    forward(model, plans, {.stop = task.stop, .yield = task.yield});
  }
  return values;
}

LogitWeights logit_weights(const FoldedModel& model, Unit neuron, Index top) {
  const Matrix logits = model.logits(model.neuron_outputs(neuron.layer).row_range(neuron.index, 1));
  return {top_tokens(logits, model.model().vocabulary, top),
          top_tokens(logits, model.model().vocabulary, top, true)};
}

std::vector<float> token_promotion(const FoldedModel& model, TokenId token, const Task& task) {
  parse_neuron("0.0", model.architecture());
  if (token >= model.architecture().d_vocab_out)
    throw Error(fmt::format("The model cannot predict token {}", token), "");
  const Matrix direction = model.unembedding({&token, 1});
  std::vector<float> all;
  for (Index layer = 0; layer < model.architecture().n_layers; ++layer) {
    task.check();
    std::ranges::copy((direction * model.neuron_outputs(layer).transposed()).values(),
                      std::back_inserter(all));
  }
  return all;
}

NeuronLinks neuron_links(const FoldedModel& model, Unit neuron, Index top, const Task& task) {
  const Architecture& a = model.architecture();
  const Matrix input = model.neuron_inputs(neuron.layer).row_range(neuron.index, 1).scaled_by({});
  const Matrix output = model.neuron_outputs(neuron.layer).row_range(neuron.index, 1).scaled_by({});
  NeuronLinks links;
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    task.report({"Reading the weights", layer, a.n_layers});
    if (layer < neuron.layer)
      add_neurons(links.from_neurons, input, model.neuron_outputs(layer), layer);
    if (layer > neuron.layer)
      add_neurons(links.to_neurons, output, model.neuron_inputs(layer), layer);
    if (layer == neuron.layer && a.parallel) continue;
    for (Index head = 0; head < a.n_heads; ++head) {
      const LowRank ov = model.ov({layer, head});
      if (layer <= neuron.layer) {
        links.from_heads.push_back(
            {Component::of({layer, head}), composition_with(input, ov.transposed())});
        continue;
      }
      const LowRank qk = model.qk({layer, head});
      links.to_heads.push_back({{Kind::Query, layer, head}, composition_with(output, qk)});
      links.to_heads.push_back(
          {{Kind::Key, layer, head}, composition_with(output, qk.transposed())});
      links.to_heads.push_back({{Kind::Value, layer, head}, composition_with(output, ov)});
    }
  }
  for (auto* list : {&links.from_heads, &links.from_neurons, &links.to_heads, &links.to_neurons})
    keep_strongest(*list, top);
  return links;
}

}  // namespace residua
