#include "engine/paths/discovery/unit_graph.h"

#include <numeric>

#include "engine/core/means.h"
#include "engine/core/strings.h"
#include "engine/model/backward.h"
#include "engine/model/spelling.h"
#include "engine/model/workload.h"
#include "engine/paths/discovery/graph_layer.h"
#include "engine/paths/discovery/graph_target.h"
#include "engine/units/features/dictionary.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

// One pass goes back from as many targets as have this many positions between them.
constexpr Index kGraphTokens = 640;

std::vector<Site> sites_of(const UnitSpace& space, const Architecture& a) {
  std::vector<Site> sites;
  for (const Index layer : space.layers(a))
    std::ranges::copy(GraphLayer::sites_for(space, a, layer), std::back_inserter(sites));
  return sites;
}

class GraphMaker {
 public:
  GraphMaker(const std::shared_ptr<const Model>& model, const GraphRequest& request,
             const Task& task)
      : model_(model, false),
        a_(model->architecture),
        backend_(*model->backend),
        space_(space_named(request.space)),
        task_(task),
        tape_(graph_tape(*model, request, sites_of(space_, a_), task)),
        length_(tape_.size()),
        target_(*model, request.target) {
    for (const Index layer : space_.layers(a_))
      layers_.try_emplace(layer, model_, space_, layer, tape_);
    const Tensor finals = tape_[{SiteKind::UnembedIn}];
    graph_.total = target_.values(finals.row_range(length_ - 1, 1)).front();
    d_final_ = target_.gradient(finals.row_range(length_ - 1, 1));
  }

  UnitGraph make(Index top) {
    choose_nodes(top);
    // A pass begins at the layer of its highest target, so the targets go from the top down.
    std::vector<GraphNode*> targets{nullptr};
    for (GraphNode& node : graph_.nodes) targets.push_back(&node);
    std::ranges::stable_sort(std::span(targets).subspan(1), std::greater(),
                             [](const GraphNode* node) { return node->unit.layer; });
    const Index step = std::clamp<Index>(kGraphTokens / length_, 1, 16);
    for (Index first = 0; first < std::ssize(targets); first += step) {
      task_.report({"Following edges", first, std::ssize(targets)});
      follow_edges(std::span(targets).subspan(first, std::min(step, std::ssize(targets) - first)));
    }
    measure_effects();
    return std::move(graph_);
  }

 private:
  // The product of each row of `d` with the row of `x` at the same position.
  std::vector<float> products_by_position(const ConstMatrixRef& d, const ConstMatrixRef& x) const {
    const Tensor out = backend_.tensor(d.rows, 1);
    for (Index first = 0; first < d.rows; first += length_)
      backend_.run(
          ops::BlockProducts{d.row_range(first, length_), x, out.row_range(first, length_)});
    return backend_.download(out);
  }

  void go_back(const Tape& tape, BackwardPlan plan) const {
    plan.frozen = true;
    backward(tape, plan, {.stop = task_.stop, .yield = task_.yield});
  }

  void choose_nodes(Index top) {
    const Tensor seed = backend_.zeros(length_, a_.d_model);
    backend_.run(ops::Combine{d_final_, seed.row_range(length_ - 1, 1)});
    BackwardPlan plan{.seeds = {{{SiteKind::UnembedIn}, seed}}};
    graph_.tokens.resize(length_);
    plan.wanted.push_back({{SiteKind::Embed}, [&](const ConstMatrixRef& d) {
                             graph_.tokens = products_by_position(d, tape_.stream(0));
                           }});
    for (const auto& entry : layers_)
      plan.wanted.push_back({entry.second.output_site(), [&](const ConstMatrixRef& d) {
                               const auto& [layer, own] = entry;
                               add_candidates(layer, own.unit_gradients(d).values(), top);
                               if (own.error())
                                 graph_.errors[layer] = products_by_position(d, own.error());
                             }});
    go_back(tape_, plan);
    std::ranges::stable_sort(graph_.nodes, std::greater(),
                             [](const GraphNode& node) { return std::abs(node.attribution()); });
    graph_.nodes.resize(std::min<std::size_t>(top, graph_.nodes.size()));
  }

  // Position 0 is left out: its activations are the same for every prompt, and very large.
  void add_candidates(Index layer, const std::vector<float>& slopes, Index top) {
    const std::vector<float> values = layers_.at(layer).activations().values();
    const Index width = std::ssize(values) / length_;
    std::vector<float> products(values.size());
    for (Index i = width; i < std::ssize(values); ++i) products[i] = values[i] * slopes[i];
    for (const Index i : largest_in_size(products, top)) {
      if (products[i] != 0)
        graph_.nodes.push_back(
            {{{space_.traits().key, layer, i % width}, i / width}, values[i], slopes[i]});
    }
  }

  Inflow& inflow_of(GraphNode* target) {
    return target != nullptr ? target->inflow : graph_.inflow;
  }

  // Each target has a copy of the tape. Null stands for the logit.
  void follow_edges(std::span<GraphNode* const> targets) {
    const Index count = std::ssize(targets);
    std::map<Site, Tensor> seeds;
    for (Index i = 0; i < count; ++i) {
      const GraphNode* node = targets[i];
      const auto [site, row] =
          node != nullptr ? layers_.at(node->unit.layer).seed_of(node->unit, node->position)
                          : std::pair(Site{SiteKind::UnembedIn}, Matrix::of(backend_, d_final_));
      Tensor& seed = seeds[site];
      if (!seed) seed = backend_.zeros(count * length_, row.cols);
      const Index position = node != nullptr ? node->position : length_ - 1;
      backend_.run(ops::Combine{row, seed.row_range(i * length_ + position, 1)});
    }
    BackwardPlan plan;
    for (const auto& [site, seed] : seeds) plan.seeds.push_back({site, seed});
    for (const auto& entry : layers_) {
      plan.stops.push_back(entry.second.output_site());
      plan.wanted.push_back({entry.second.output_site(), [&](const ConstMatrixRef& d) {
                               add_units(targets, entry.first, entry.second.unit_gradients(d));
                               add_leftovers(targets, entry.first, d);
                             }});
    }
    plan.wanted.push_back({{SiteKind::Embed}, [&](const ConstMatrixRef& d) {
                             add_inputs(targets, GraphInput::Kind::Token, 0,
                                        products_by_position(d, tape_.stream(0)));
                           }});
    go_back(tape_.repeated(count), plan);
    for (GraphNode* target : targets) {
      Inflow& inflow = inflow_of(target);
      double left = (target != nullptr ? target->activation : graph_.total) - inflow.other_units -
                    inflow.skip;
      for (const GraphInput& input : inflow.inputs) left -= input.weight;
      inflow.remainder = static_cast<float>(left);
    }
  }

  void add_inputs(std::span<GraphNode* const> targets, GraphInput::Kind kind, Index layer,
                  const std::vector<float>& weights) {
    for (Index i = 0; i < std::ssize(weights); ++i) {
      if (weights[i] != 0)
        inflow_of(targets[i / length_]).inputs.push_back({kind, i % length_, weights[i], layer});
    }
  }

  // At position 0 the features and the error are both huge, and they count together.
  void add_leftovers(std::span<GraphNode* const> targets, Index layer, const ConstMatrixRef& d) {
    const GraphLayer& own = layers_.at(layer);
    if (!own.error()) return;
    std::vector<float> errors = products_by_position(d, own.error());
    for (Index i = 0; i < std::ssize(targets); ++i)
      inflow_of(targets[i]).other_units += std::exchange(errors[i * length_], 0);
    add_inputs(targets, GraphInput::Kind::Error, layer, errors);
    if (!own.skip()) return;
    const std::vector<float> skipped = products_by_position(d, own.skip());
    for (Index i = 0; i < std::ssize(skipped); ++i)
      inflow_of(targets[i / length_]).skip += skipped[i];
  }

  void add_units(std::span<GraphNode* const> targets, Index layer, const Matrix& slopes) {
    const std::vector<float> all = products_by_position(slopes, layers_.at(layer).activations());
    for (Index i = 0; i < std::ssize(all); ++i)
      inflow_of(targets[i / length_]).other_units += all[i];
    std::vector<Index> sources;
    std::vector<std::int32_t> units;
    for (Index i = 0; i < std::ssize(graph_.nodes); ++i) {
      if (graph_.nodes[i].unit.layer != layer) continue;
      sources.push_back(i);
      units.push_back(static_cast<std::int32_t>(graph_.nodes[i].unit.index));
    }
    if (sources.empty()) return;
    const std::vector<float> picked = slopes.transposed().picked(units).values();
    for (Index n = 0; n < std::ssize(sources); ++n) {
      const GraphNode& source = graph_.nodes[sources[n]];
      for (Index i = 0; i < std::ssize(targets); ++i) {
        const float weight =
            source.activation * picked[n * slopes.rows + i * length_ + source.position];
        if (weight == 0) continue;
        inflow_of(targets[i]).inputs.push_back({GraphInput::Kind::Node, sources[n], weight});
        inflow_of(targets[i]).other_units -= weight;
      }
    }
  }

  void measure_effects() {
    if (graph_.nodes.empty()) return;
    std::vector<UnitScaling> each;
    each.reserve(graph_.nodes.size());
    for (const GraphNode& node : graph_.nodes) each.push_back({{node}});
    const std::vector<float> after =
        target_.values(finals_after_scaling(model_, tape_, each, task_));
    for (std::size_t i = 0; i < after.size(); ++i) graph_.nodes[i].effect = graph_.total - after[i];
  }

  FoldedModel model_;  // not folded, so that directions are those of the run itself
  const Architecture& a_;
  Backend& backend_;
  const UnitSpace& space_;
  const Task& task_;
  Tape tape_;
  Index length_;
  GraphTarget target_;
  std::map<Index, GraphLayer> layers_;
  Tensor d_final_;
  UnitGraph graph_;
};

}  // namespace

UnitAt UnitAt::parse(const std::string& text, const Architecture& a) {
  const std::size_t at = text.rfind('@');
  const Index position =
      parse_index(trimmed(at == text.npos ? "" : text.substr(at + 1))).value_or(-1);
  const std::string name = name_for_label(std::string(trimmed(text.substr(0, at))));
  const std::size_t slash = name.find('/');
  if (position < 0 ||
      (slash == name.npos && (!name.starts_with("mlp") || name.find('.') == name.npos)))
    throw Error("'" + excerpt(text) + "' is not a node",
                "Name a neuron and its position, as in L10N1318@5, or a feature, as in L8F123@5");
  if (slash != name.npos)
    return {parse_unit(name.substr(0, slash), name.substr(slash + 1), a), position};
  return {Component::parse(name, true, a).unit.value(), position};
}

std::string UnitAt::name() const {
  return Component::of_unit(unit).name() + "@" + std::to_string(position);
}

std::string UnitGraph::name_of(const GraphInput& input) const {
  if (input.kind == GraphInput::Kind::Node) return nodes[input.from].name();
  const bool is_token = input.kind == GraphInput::Kind::Token;
  return Component{is_token ? Component::Kind::Embed : Component::Kind::DictionaryError,
                   input.layer}
             .name() +
         "@" + std::to_string(input.from);
}

void check_graph(const Architecture& a, const std::string& key, Index position) {
  const UnitSpace& space = space_named(key);
  if (!space.is_in(a))
    throw Error("This model has no " + space.traits().needs + ", and so no " + space.traits().noun +
                    "s" + space.traits().qualifier + " to make a graph of",
                a.mlp == MlpKind::None ? "Use the circuit finder (discover) for its heads"
                                       : "Use its plain neurons");
  if (space.traits().is_length)
    throw Error(
        "A " + space.traits().noun + " has no single direction, so it cannot be a node of a graph",
        "Use the circuit finder, or choose neurons");
  sites_of(space, a);
  if (position == 0)
    throw Error("A graph leaves out position 0, and there is no other before this prediction",
                "Choose a later position, or give a longer text");
}

UnitGraph unit_graph(const std::shared_ptr<const Model>& model, const GraphRequest& request,
                     const Task& task) {
  const Architecture& a = model->architecture;
  check_graph(a, request.space, request.target.position);
  const Index length = request.target.position + 1;
  const UnitSpace& space = space_named(request.space);
  const DictionaryPtr stays_loaded = dictionary_of(request.space);
  const Index width = std::max({space.size(a), a.d_mlp, a.d_model});
  const Index copies = stays_loaded ? std::ssize(space.layers(a)) + 4 : 4;
  require_memory(*model->backend,
                 Tape::bytes_for(a, length) + pass_bytes(a, length + kGraphTokens) +
                     4 * length * (a.n_layers * std::max(a.d_mlp, a.d_model) + copies * width),
                 "A graph of " + counted(length, "token"),
                 "Use a shorter text, or close other models or programs");
  return GraphMaker(model, request, task).make(request.top);
}

}  // namespace residua
