#include "engine/units/unit_weights.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "engine/model/fingerprint.h"
#include "engine/model/forward.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

using Kind = Component::Kind;

const UnitSpace& checked_space(const Unit& unit, const Architecture& a) {
  return space_named(parse_unit(unit.space, unit.name(), a).space);
}

// Layer, neuron and cosine.
void add_cosines(std::vector<Entry>& cosines, const Matrix& direction, const Matrix& neurons,
                 Index layer) {
  const std::vector<float> products = (direction * neurons.transposed()).values();
  const std::vector<float> lengths = lengths_of(neurons);
  const float own = lengths_of(direction)[0];
  for (Index i = 0; i < neurons.rows; ++i)
    cosines.push_back({layer, i, products[i] / (own * lengths[i])});
}

float composition_with(const Matrix& direction, const LowRank& matrix) {
  return static_cast<float>(lengths_of(matrix.applied_to(direction))[0] /
                            (lengths_of(direction)[0] * matrix.norm()));
}

template <class Item>
void keep_strongest(std::vector<Item>& items, float Item::* weight, Index top) {
  std::erase_if(items, [&](const Item& each) { return !std::isfinite(each.*weight); });
  std::ranges::stable_sort(items, std::greater(),
                           [&](const Item& each) { return std::abs(each.*weight); });
  items.resize(std::min(top, std::ssize(items)));
}

std::vector<Link> strongest_neurons(std::vector<Entry> cosines, Index top) {
  keep_strongest(cosines, &Entry::value, top);
  std::vector<Link> links(cosines.size());
  std::ranges::transform(cosines, links.begin(), [](const Entry& each) {
    return Link{Component::of_unit({kNeuronSpace, each.row, each.col}), each.value};
  });
  return links;
}

}  // namespace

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

std::vector<std::vector<float>> activations_of(const FoldedModel& model, const Unit& unit,
                                               const std::vector<std::vector<TokenId>>& texts,
                                               const Task& task) {
  const UnitSpace& space = checked_space(unit, model.architecture());
  const Site site = space.site(model.architecture(), unit.layer);
  const Encoder encode = space.encoder(model, unit.layer);
  std::vector<std::vector<float>> values(texts.size());
  for (Index next = 0; next < std::ssize(texts);) {
    task.report({"Running the model", next, std::ssize(texts)});
    std::vector<RowPlan> plans;
    for (Index tokens = 0; next < std::ssize(texts) && tokens < 512;
         tokens += std::ssize(texts[next++])) {
      const auto read = [&, next](const ConstMatrixRef& x) {
        const Matrix all = encode(Matrix::of(*model.model().backend, Weight{x}));
        values[next] = all.col_range(unit.index, 1).values();
      };
      plans.push_back({.ids = texts[next], .keep = {{site, read}}});
    }
    forward(model.model(), plans, {.stop = task.stop, .yield = task.yield});
  }
  return values;
}

LogitWeights logit_weights(const FoldedModel& model, const Unit& unit, Index top) {
  const UnitSpace& space = checked_space(unit, model.architecture());
  const Matrix logits = model.logits(space.output_of(model, unit));
  return {top_tokens(logits, model.model().vocabulary, top),
          top_tokens(logits, model.model().vocabulary, top, true)};
}

std::vector<std::vector<float>> token_promotion(const FoldedModel& model, const std::string& space,
                                                TokenId token, const Task& task) {
  const UnitSpace& own = space_named(space);
  own.require_in(model.architecture());
  if (token >= model.architecture().d_vocab_out)
    throw Error(fmt::format("The model cannot predict token {}", token), "");
  const Matrix direction = model.unembedding({&token, 1});
  std::vector<std::vector<float>> all(model.architecture().n_layers);
  for (const Index layer : own.layers(model.architecture())) {
    task.check();
    all[layer] = (direction * own.outputs(model, layer).transposed()).values();
  }
  return all;
}

NeuronLinks neuron_links(const FoldedModel& model, const Unit& unit, Index top, const Task& task) {
  const Architecture& a = model.architecture();
  const UnitSpace& space = checked_space(unit, a);
  const Site site = space.site(a, unit.layer);
  const Site written = space.output_site(a, unit.layer);
  const Matrix input = space.input_of(model, unit);
  const Matrix output = space.output_of(model, unit);
  NeuronLinks links;
  std::vector<Entry> from_neurons;
  std::vector<Entry> to_neurons;
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    task.report({"Reading the weights", layer, a.n_layers});
    // Where the layer's parts read the stream, and where what they write has reached it.
    const Site before{SiteKind::ResidPre, layer};
    const Site after{SiteKind::ResidPost, layer};
    const Site between{SiteKind::ResidMid, layer};
    if (a.mlp != MlpKind::None && site >= after)
      add_cosines(from_neurons, input, model.neuron_outputs(layer), layer);
    if (a.mlp != MlpKind::None && written <= (a.parallel ? before : between))
      add_cosines(to_neurons, output, model.neuron_inputs(layer), layer);
    for (Index head = 0; head < a.n_heads; ++head) {
      if (site >= (a.parallel ? after : between)) {
        links.from_heads.push_back({Component::of({layer, head}),
                                    composition_with(input, model.ov({layer, head}).transposed())});
      } else if (written <= before) {
        const LowRank qk = model.qk({layer, head});
        for (const auto& [kind, matrix] :
             {std::pair(Kind::Query, qk), std::pair(Kind::Key, qk.transposed()),
              std::pair(Kind::Value, model.ov({layer, head}))}) {
          const float score = composition_with(output, matrix);
          links.to_heads.push_back({{kind, layer, head}, score});
        }
      }
    }
  }
  for (auto* list : {&links.from_heads, &links.to_heads}) keep_strongest(*list, &Link::weight, top);
  links.from_neurons = strongest_neurons(std::move(from_neurons), top);
  links.to_neurons = strongest_neurons(std::move(to_neurons), top);
  return links;
}

}  // namespace residua
