#include "app/command.h"
#include "engine/analyses/request/feature_options.h"
#include "engine/analyses/request/unit_options.h"
#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/weights_hash.h"
#include "engine/units/label_table.h"

namespace residua::app {
namespace {

struct EditLabels {
  static constexpr About about{
      "labels",
      "List, set, import or export your labels for a model's neurons; MODEL may be an index",
      kReadsModel, kWritesTable};

  UnitOptions unit;
  std::optional<std::string> label;
  std::optional<std::string> note;
  std::optional<std::string> author;
  std::string table;
  bool replace = false;
  bool keep_mine = false;

  void parameters(Parameters& p) {
    p("neuron", unit.name, "The one to set").shown_as("L.N");
    list_space(p, unit.space);
    p("label", label, "Its label; empty to remove it");
    p("note", note, "Its note");
    p("author", author, "Who wrote it (default: $RESIDUA_AUTHOR, else your login name)")
        .shown_as("NAME");
    p("import", table, "Add the labels of a table, such as -o writes").shown_as("FILE").input();
    p("replace", replace, "Where a unit already has another label, take the table's");
    p("keep-mine", keep_mine, "Where a unit already has another label, keep it");
  }

  Json import_table(const LabelTable& read, const std::string& weights, Context& context) const {
    const OnConflict rule = replace     ? OnConflict::Replace
                            : keep_mine ? OnConflict::KeepMine
                                        : OnConflict::ChangeNothing;
    const LabelMerge merge = merge_labels(weights, read.labels, rule);
    if (rule == OnConflict::ChangeNothing && !merge.conflicts.empty())
      throw Error(table, describe_conflicts(merge) + ", so nothing was imported",
                  "Add --replace to take the file's, or --keep-mine to import only the rest");
    for (const std::string& each : read.notes) context.note(each);
    context.note(describe_import(merge, rule));
    return {{"added", merge.added},
            {"unchanged", merge.unchanged},
            {"conflicts", merge.conflicts.size()}};
  }

  // A table names each label's space itself, and a dictionary is then opened only to check them.
  void resolve_space(Context& context) {
    if (unit.name.empty()) {
      if (context.inputs.dictionary.is_given() && !NeuronIndex::is_index(context.inputs.open.model))
        context.dictionary();
      return;
    }
    Parameters all;
    context.inputs.list_subject(all, about.reads);
    parameters(all);
    resolve_features(all, about.reads, context);
  }

  void run(Context& context) {
    refuse_if(unit.name.empty() != (!label && !note), "--neuron goes with --label or --note");
    refuse_if(author && !label, "--author goes with --label");
    refuse_if(!table.empty() && !unit.name.empty(), "choose one of --import and --neuron");
    refuse_if(!table.empty() && unit.space != kNeuronSpace,
              "--import takes each label's space from the table's column named space");
    refuse_if((replace || keep_mine) && table.empty(),
              "--replace and --keep-mine go with --import");
    refuse_if(replace && keep_mine, "choose one of --replace and --keep-mine");
    resolve_space(context);
    const std::string& source = context.inputs.open.model;
    const bool of_index = NeuronIndex::is_index(source);
    Provenance provenance =
        of_index ? context.index(source).info().provenance : Provenance{source, "", "cpu"};
    if (!of_index) provenance.weights_hash = weights_hash(context.checkpoint().files, context.task);
    if (!unit.name.empty()) {
      const Unit own = of_index ? unit.in(context.index(source)) : unit.in(context.architecture());
      const Label old = label_in(read_labels(provenance.weights_hash), own);
      save_label(provenance.weights_hash, own,
                 edited_label(old, label.value_or(old.label), note.value_or(old.note),
                              author.value_or(default_author())));
    }
    Json result{{"file", labels_file().string()}, {"labels", Json::array()}};
    if (!table.empty()) {
      const LabelTable read =
          of_index ? read_label_table(table, context.index(source).info())
                   : read_label_table(table, provenance.weights_hash, context.architecture());
      result["imported"] = import_table(read, provenance.weights_hash, context);
    }
    const Labels labels = read_labels(provenance.weights_hash);
    if (context.writes()) export_labels(labels, provenance, context.output);
    for (const auto& [id, each] : labels) {
      Json& entry = result["labels"].emplace_back(Json{
          {"neuron", id.name()}, {"space", id.space}, {"label", each.label}, {"note", each.note}});
      add_label_origin(entry, each);
    }
    context.print(provenance, result);
  }
};

}  // namespace

Command labels_command() { return workflow<EditLabels>(); }

}  // namespace residua::app
