#include "ui/figures/neuron_figures.h"

#include "ui/charts/snippet_list.h"
#include "ui/figures/path_source.h"

namespace residua::ui {
namespace {

CommandLine weights_command(const WeightsSource& from, Unit neuron, Index top) {
  return from.command("neuron-weights")
      .flag(neuron.name().c_str())
      .option("--top", std::to_string(top));
}

RankedList link_list(const QString& title, const std::vector<Link>& links) {
  RankedList list{title};
  for (const auto& [component, weight] : links) {
    const bool neuron = component.kind == Component::Kind::Neurons;
    list.rows.push_back(
        {neuron || component.is_head() ? title_of(component) : "Head " + qt(component.name()),
         weight,
         neuron ? Target{.neuron = Unit{kNeuronSpace, component.layer, component.index}}
                : Target{component.head()}});
  }
  return list;
}

}  // namespace

FigurePtr logit_weight_lists(const WeightsSource& from, Unit neuron, const LogitWeights& weights,
                             Index top) {
  return ranked_lists(
      from.caption("Neuron " + qt(neuron.name()) + " through the unembedding",
                   "neuron-" + qt(neuron.name()) + "-logits", weights_command(from, neuron, top)),
      {from.token_list("Raises", weights.raised), from.token_list("Lowers", weights.lowered)});
}

FigurePtr link_lists(const WeightsSource& from, Unit neuron, const NeuronLinks& links, Index top) {
  return ranked_lists(from.caption("What neuron " + qt(neuron.name()) + " reads and writes",
                                   "neuron-" + qt(neuron.name()) + "-links",
                                   weights_command(from, neuron, top).option("--figure", "links")),
                      {link_list("Reads from heads", links.from_heads),
                       link_list("Reads from neurons", links.from_neurons),
                       link_list("Writes to heads", links.to_heads),
                       link_list("Writes to neurons", links.to_neurons)},
                      165);
}

NeuronReading::NeuronReading(const Model& model, Unit of, PromptRequest text, const Task& task)
    : neuron(of), request(std::move(text)), prompt(model.vocabulary.encode(request)) {
  const auto read = [&](UnitKind kind) {
    return activations_of(model, {{kind, neuron.layer}, neuron.index}, {prompt.ids}, task)[0];
  };
  activations = read(UnitKind::Neuron);
  if (model.architecture.mlp_norm) after_ln = read(UnitKind::AfterLn);
}

FigurePtr neuron_text(const WeightsSource& from, const NeuronReading& reading,
                      const NeuronIndex* index) {
  const Model& model = from.model->model();
  const Unit neuron = reading.neuron;
  if (index != nullptr && std::ranges::count(index->info().layers, neuron.layer) == 0)
    index = nullptr;
  const auto section = [&](const QString& title, const std::vector<float>& values, UnitKind kind) {
    const Index peak =
        std::max_element(
            values.begin() + (reading.prompt.has_start_token && values.size() > 1 ? 1 : 0),
            values.end()) -
        values.begin();
    const float largest =
        index != nullptr ? index->report({{kind, neuron.layer}, neuron.index}).max : values[peak];
    return SnippetSection{title,
                          {{.ids = reading.prompt.ids, .activations = values, .marked = peak}},
                          largest > 0 ? largest : 1};
  };
  const bool both = !reading.after_ln.empty();
  SnippetList list{{section(both ? "Before the LN" : "", reading.activations, UnitKind::Neuron)},
                   [&](TokenId id) {
                     return (model.vocabulary.tokenizer ? "" : " ") + model.vocabulary.text_of(id);
                   },
                   reading.prompt.has_start_token,
                   model.architecture.mlp == MlpKind::Gated,
                   {0, 1}};
  if (both) list.sections.push_back(section("After the LN", reading.after_ln, UnitKind::AfterLn));
  CommandLine line = from.command("neuron-text")
                         .flag(neuron.name().c_str())
                         .option(reading.request.as_ids ? "--ids" : "--text", reading.request.text)
                         .flag("--no-bos", !reading.request.start_token);
  if (index != nullptr) line.option("--index", index->path());
  Caption caption = from.caption("Neuron " + qt(neuron.name()) + " on this text",
                                 "neuron-" + qt(neuron.name()) + "-text", line);
  caption.provenance.start_token = model.provenance(reading.prompt.has_start_token).start_token;
  return snippet_list(std::move(caption), std::move(list));
}

}  // namespace residua::ui
