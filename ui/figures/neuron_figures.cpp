#include "ui/figures/neuron_figures.h"

#include "engine/units/spaces/registry.h"
#include "ui/charts/snippet_list.h"
#include "ui/figures/path_source.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

CommandLine weights_command(const WeightsSource& from, const Unit& unit, Index top) {
  return with_unit(from.command("neuron-weights"), unit).option("--top", std::to_string(top));
}

RankedList link_list(const QString& title, const std::vector<Link>& links) {
  RankedList list{title};
  for (const auto& [component, weight] : links) {
    const std::optional<Unit> unit = component.as_unit();
    list.rows.push_back({unit ? title_of(*unit) : "Head " + qt(component.name()), weight,
                         unit ? target_of(*unit) : Target{component.head()}});
  }
  return list;
}

}  // namespace

FigurePtr logit_weight_lists(const WeightsSource& from, const Unit& unit,
                             const LogitWeights& weights, Index top) {
  return ranked_lists(
      from.caption(title_of(unit) + " through the unembedding",
                   qt(unit.space + "-" + unit.name()) + "-logits",
                   weights_command(from, unit, top)),
      {from.token_list("Raises", weights.raised), from.token_list("Lowers", weights.lowered)});
}

FigurePtr link_lists(const WeightsSource& from, const Unit& unit, const NeuronLinks& links,
                     Index top) {
  return ranked_lists(from.caption("What " + qt(phrase_for(unit)) + " reads and writes",
                                   qt(unit.space + "-" + unit.name()) + "-links",
                                   weights_command(from, unit, top).option("--figure", "links")),
                      {link_list("Reads from heads", links.from_heads),
                       link_list("Reads from neurons", links.from_neurons),
                       link_list("Writes to heads", links.to_heads),
                       link_list("Writes to neurons", links.to_neurons)},
                      165);
}

NeuronReading::NeuronReading(const FoldedModel& model, Unit of, PromptRequest text,
                             const Task& task)
    : unit(std::move(of)),
      request(std::move(text)),
      prompt(model.model().vocabulary.encode(request)),
      activations(activations_of(model, unit, {prompt.ids}, task)[0]) {
  for (const UnitSpace* space : spaces_in(model.architecture())) {
    if (space->traits().base != unit.space) continue;
    const Unit other{space->traits().key, unit.layer, unit.index};
    other_readings[other.space] = activations_of(model, other, {prompt.ids}, task)[0];
  }
}

FigurePtr neuron_text(const WeightsSource& from, const NeuronReading& reading,
                      const NeuronIndex* index) {
  const Model& model = from.model->model();
  const Unit& unit = reading.unit;
  if (index != nullptr && !index->info().has(unit)) index = nullptr;
  const auto section = [&](const std::string& title, const std::vector<float>& values,
                           const std::string& space) {
    const Index peak =
        std::max_element(
            values.begin() + (reading.prompt.has_start_token && values.size() > 1 ? 1 : 0),
            values.end()) -
        values.begin();
    const Unit read{space, unit.layer, unit.index};
    const float largest =
        index != nullptr && index->info().has(read) ? index->report(read).max : values[peak];
    return SnippetSection{qt(title),
                          {{.ids = reading.prompt.ids, .activations = values, .marked = peak}},
                          largest > 0 ? largest : 1};
  };
  const auto& others = reading.other_readings;
  const std::string own_title = others.empty() ? "" : traits_of(others.begin()->first).base_label;
  SnippetList list{{section(own_title, reading.activations, unit.space)},
                   [&](TokenId id) {
                     return (model.vocabulary.tokenizer ? "" : " ") + model.vocabulary.text_of(id);
                   },
                   reading.prompt.has_start_token,
                   space_named(unit.space).is_signed(model.architecture),
                   {0, 1}};
  for (const auto& [space, values] : others)
    list.sections.push_back(section(traits_of(space).label, values, space));
  CommandLine line = with_unit(from.command("neuron-text"), unit)
                         .option(reading.request.as_ids ? "--ids" : "--text", reading.request.text)
                         .flag("--no-bos", !reading.request.start_token);
  if (index != nullptr) line.option("--index", index->path());
  Caption caption = from.caption(title_of(unit) + " on this text",
                                 qt(unit.space + "-" + unit.name()) + "-text", line);
  caption.provenance.start_token = model.provenance(reading.prompt.has_start_token).start_token;
  return snippet_list(std::move(caption), std::move(list));
}

}  // namespace residua::ui
