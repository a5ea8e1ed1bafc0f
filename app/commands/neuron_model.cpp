// The commands on a neuron that need no index.

#include <nlohmann/json.hpp>

#include "app/json_table.h"
#include "app/weight_command.h"
#include "engine/checkpoint/weights_hash.h"
#include "engine/units/labels.h"
#include "engine/units/spaces/registry.h"
#include "ui/figures/neuron_figures.h"

namespace residua::app {
namespace {

struct NeuronModelOptions : WeightOptions {
  std::string neuron;
  std::string space = kNeuronSpace;
  std::string index;
  std::vector<std::string> label;
  std::vector<std::string> note;

  Option neuron_option() { return {"NEURON", "L.N", "Its layer and index", &neuron}; }
  Option space_option() {
    return {"--space", "KEY", "The space of the unit (default: neuron)", &space};
  }
  // Its weights and its label are those of the unit in its base space.
  Unit unit_in(const Architecture& a) const { return base_of(parse_unit(space, neuron, a)); }
};

void read_text(Context& context, const NeuronModelOptions& o) {
  const auto index = o.index.empty() ? nullptr : std::make_unique<NeuronIndex>(o.index);
  const WeightRun run(context, o);
  const Model& model = run.model().model();
  if (index) require_same_weights(*index, model);
  const ui::NeuronReading reading(run.model(), o.unit_in(model.architecture),
                                  context.prompt_request(model.architecture.n_ctx), run.task());
  Json result;
  for (std::size_t i = 0; i < reading.activations.size(); ++i) {
    Json& entry = result["tokens"].emplace_back(run.to_json(reading.prompt.ids[i]));
    entry["value"] = tidy(reading.activations[i]);
    for (const auto& [space, values] : reading.other_readings) entry[space] = tidy(values[i]);
  }
  if (context.writes()) context.write_figure(ui::neuron_text(run.source, reading, index.get()));
  context.print(
      model.provenance(reading.prompt.has_start_token), [&] { return result; },
      [&] { return to_tables(result); });
}

void read_weights(Context& context, const NeuronModelOptions& o) {
  const WeightRun run(context, o);
  const Unit neuron = o.unit_in(run.model().architecture());
  const Index top = o.top.value_or(10);
  const LogitWeights logits = logit_weights(run.model(), neuron, top);
  const NeuronLinks links = neuron_links(run.model(), neuron, top, run.task());
  const auto json_of = [](const std::vector<Link>& list) {
    Json out = Json::array();
    for (const Link& link : list)
      out.push_back({{"name", link.component.name()}, {"value", tidy(link.weight)}});
    return out;
  };
  run.report({{"raised", run.to_json(logits.raised)},
              {"lowered", run.to_json(logits.lowered)},
              {"from_heads", json_of(links.from_heads)},
              {"from_neurons", json_of(links.from_neurons)},
              {"to_heads", json_of(links.to_heads)},
              {"to_neurons", json_of(links.to_neurons)}},
             [&] {
               return o.figure == "links" ? ui::link_lists(run.source, neuron, links, top)
                                          : ui::logit_weight_lists(run.source, neuron, logits, top);
             });
}

void edit_labels(Context& context, const NeuronModelOptions& o) {
  if (o.neuron.empty() != (o.label.empty() && o.note.empty()))
    throw UsageError("--neuron goes with --label or --note");
  const std::string& source = context.arguments().open.model;
  Provenance provenance;
  std::optional<Unit> neuron;
  if (NeuronIndex::is_index(source)) {
    const NeuronIndex index(source);
    provenance = index.info().provenance;
    if (!o.neuron.empty()) neuron = index.info().parse_unit(o.space, o.neuron);
  } else {
    const Checkpoint checkpoint = context.open();
    provenance = {checkpoint.name, weights_hash(checkpoint.files, context.task()), "cpu"};
    if (!o.neuron.empty()) neuron = o.unit_in(checkpoint.architecture());
  }
  if (neuron) {
    const Label old = label_in(read_labels(provenance.weights_hash), *neuron);
    save_label(
        provenance.weights_hash, *neuron,
        {o.label.empty() ? old.label : o.label.back(), o.note.empty() ? old.note : o.note.back()});
  }
  const Labels labels = read_labels(provenance.weights_hash);
  if (context.writes()) export_labels(labels, context.arguments().output);
  Json result{{"file", labels_file().string()}, {"labels", Json::array()}};
  for (const auto& [id, label] : labels)
    result["labels"].push_back(
        {{"neuron", id.name()}, {"space", id.space}, {"label", label.label}, {"note", label.note}});
  context.print(provenance, [&] { return result; }, [&] { return to_tables(result); });
}

}  // namespace

std::vector<Command> neuron_model_commands() {
  using List = std::vector<Option>;
  Command text = weight_command<NeuronModelOptions>(
      "neuron-text", "A neuron's activation on each token of a text",
      [](NeuronModelOptions& o) {
        return List{o.neuron_option(),
                    o.space_option(),
                    {"--index", "INDEX", "Shade up to the neuron's maximum there", &o.index}};
      },
      read_text);
  text.reads_text = true;
  Command labels = weight_command<NeuronModelOptions>(
      "labels", "List, set or export your labels for a model's neurons; MODEL may be an index",
      [](NeuronModelOptions& o) {
        return List{{"--neuron", "L.N", "The one to set", &o.neuron},
                    o.space_option(),
                    {"--label", "TEXT", "Its label; empty to remove it", &o.label},
                    {"--note", "TEXT", "Its note", &o.note}};
      },
      edit_labels);
  labels.outputs = {"csv"};
  return {text,
          weight_command<NeuronModelOptions>(
              "neuron-weights",
              "The tokens that a neuron raises and lowers, and what it reads and writes",
              [](NeuronModelOptions& o) {
                return List{o.neuron_option(), o.space_option(), o.top_option(),
                            o.figure_option({"logits", "links"})};
              },
              read_weights),
          labels};
}

}  // namespace residua::app
