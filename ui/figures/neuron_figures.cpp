#include "engine/analyses/neuron_text.h"
#include "engine/analyses/neuron_weights.h"
#include "engine/units/spaces/registry.h"
#include "ui/charts/snippet_list.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

RankedList link_list(const QString& title, const std::vector<Link>& links) {
  RankedList list{title};
  for (const auto& [component, weight] : links) {
    const std::optional<Unit> unit = component.as_unit();
    list.rows.push_back({unit ? title_of(*unit) : concatenated({"Head ", name_of(component)}),
                         weight, unit ? target_of(*unit) : Target{component.head()}});
  }
  return list;
}

}  // namespace

template <>
FigurePtr draw_figure(const NeuronWeightsAnalysis& request, const LogitWeights& weights,
                      FigureSource& from) {
  const Unit unit = request.unit.in(from.architecture());
  const QString stem = qt(unit.space + "-" + unit.name() + "-" + key_of(request.figure));
  if (request.figure == NeuronWeightsAnalysis::Figure::Logits) {
    return ranked_lists(
        from.weights_caption(title_of(unit) + ": its direct effect on the logits", stem),
        {from.token_list("Raises", weights.raised), from.token_list("Lowers", weights.lowered)},
        request.top <= 6 ? 160 : 210);  // The overview has half a page for its short lists.
  }
  const NeuronLinks links = request.links(from);
  return ranked_lists(from.weights_caption(title_of(unit) + ": what it reads and writes", stem),
                      {link_list("Reads from heads", links.from_heads),
                       link_list("Reads from neurons", links.from_neurons),
                       link_list("Writes to heads", links.to_heads),
                       link_list("Writes to neurons", links.to_neurons)},
                      165);
}

template <>
FigurePtr draw_figure(const NeuronTextAnalysis& request, const NeuronTextAnalysis::Reading& reading,
                      FigureSource& from) {
  const Model& model = *from.model();
  const Unit& unit = reading.unit;
  const NeuronIndex* index = request.index.empty() ? nullptr : &from.index(request.index);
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
  Caption caption = from.weights_caption(title_of(unit) + " on this text",
                                         qt(unit.space + "-" + unit.name()) + "-text");
  return snippet_list(std::move(caption), std::move(list));
}

}  // namespace residua::ui
