#include "engine/units/labels.h"

#include "app/command.h"
#include "engine/analyses/request/unit_options.h"
#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/weights_hash.h"

namespace residua::app {
namespace {

struct EditLabels {
  static constexpr About about{
      "labels", "List, set or export your labels for a model's neurons; MODEL may be an index",
      kReadsModel, kWritesTable};

  UnitOptions unit;
  std::optional<std::string> label;
  std::optional<std::string> note;

  void parameters(Parameters& p) {
    p("neuron", unit.name, "The one to set").shown_as("L.N");
    list_space(p, unit.space);
    p("label", label, "Its label; empty to remove it");
    p("note", note, "Its note");
  }

  void run(Context& context) const {
    refuse_if(unit.name.empty() != (!label && !note), "--neuron goes with --label or --note");
    const std::string& source = context.inputs.open.model;
    const bool of_index = NeuronIndex::is_index(source);
    Provenance provenance =
        of_index ? context.index(source).info().provenance : Provenance{source, "", "cpu"};
    if (!of_index) provenance.weights_hash = weights_hash(context.checkpoint().files, context.task);
    if (!unit.name.empty()) {
      const Unit own = of_index ? unit.in(context.index(source)) : unit.in(context.architecture());
      const Label old = label_in(read_labels(provenance.weights_hash), own);
      save_label(provenance.weights_hash, own,
                 {label.value_or(old.label), note.value_or(old.note)});
    }
    const Labels labels = read_labels(provenance.weights_hash);
    if (context.writes()) export_labels(labels, context.output);
    Json result{{"file", labels_file().string()}, {"labels", Json::array()}};
    for (const auto& [id, each] : labels)
      result["labels"].push_back(
          {{"neuron", id.name()}, {"space", id.space}, {"label", each.label}, {"note", each.note}});
    context.print(provenance, result);
  }
};

}  // namespace

Command labels_command() { return workflow<EditLabels>(); }

}  // namespace residua::app
