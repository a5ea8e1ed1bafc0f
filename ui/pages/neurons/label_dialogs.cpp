#include "engine/analyses/request/input_files.h"
#include "engine/core/strings.h"
#include "engine/units/label_table.h"
#include "ui/pages/neurons/parts.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

// Of the weights whose labels the page shows.
Provenance labelled_model(const Workbench& bench) {
  if (const IndexPtr& index = bench.neurons.index()) return index->info().provenance;
  if (!bench.models.current()) throw Error("No model or index is open", "Open one first");
  return bench.models.current()->model->provenance(false);
}

void ask_about_conflicts(QWidget* parent, const LabelMerge& merge,
                         const std::function<void(OnConflict)>& go_on) {
  QDialog* dialog = make_dialog(parent, "Import labels", 460);
  const auto choice = [&](const QString& text, const char* role, OnConflict rule) {
    return on_click(make_button(text, role), dialog, [=] {
      dialog->accept();
      go_on(rule);
    });
  };
  QPushButton* keep = choice("Keep mine", "primary", OnConflict::KeepMine);
  keep->setDefault(true);
  const std::string detail = describe_conflicts(merge) + ". Nothing has been changed yet. The " +
                             "file's other labels are added either way.";
  dialog->setLayout(make_column(
      12,
      {make_label("Some labels differ from yours", "heading"), make_paragraph(qt(detail), ""),
       make_row(8, {Stretch{}, make_cancel_button(dialog),
                    choice("Replace mine", "", OnConflict::Replace), keep})},
      18));
  dialog->open();
}

void import_label_table(Workbench& bench, QWidget* parent, const std::string& weights_hash,
                        const LabelTable& table, OnConflict rule) try {
  const LabelMerge merge = merge_labels(weights_hash, table.labels, rule);
  if (rule == OnConflict::ChangeNothing && !merge.conflicts.empty()) {
    return ask_about_conflicts(parent, merge, [=, &bench](OnConflict chosen) {
      import_label_table(bench, parent, weights_hash, table, chosen);
    });
  }
  bench.neurons.reload_labels();
  emit bench.exporter.done(
      qt(describe_import(merge, rule) + " " + join(table.notes, " ")).trimmed());
} catch (const Error& error) {
  emit bench.neurons.failed(error);
}

}  // namespace

void ask_to_import_labels(Workbench& bench, QWidget* parent) {
  ask_for_paths(parent, "Import labels", Wanted::File, [&bench, parent](const QStringList& paths) {
    try {
      const fs::path path = paths[0].toStdString();
      const std::string weights = labelled_model(bench).weights_hash;
      const LabelTable table =
          bench.neurons.has_its_model()
              ? read_label_table(path, weights, bench.models.current()->architecture())
              : read_label_table(path, bench.neurons.index()->info());
      import_label_table(bench, parent, weights, table, OnConflict::ChangeNothing);
    } catch (const Error& error) {
      emit bench.neurons.failed(error);
    }
  });
}

void ask_to_export_labels(Workbench& bench, QWidget* parent) {
  const auto write = [&bench](const QStringList& paths) {
    try {
      const fs::path output = paths[0].toStdString();
      if (const IndexPtr& index = bench.neurons.index())
        require_not_input(output, index->path(), InputKind::File, "the index");
      require_not_input(output, bench.inputs().open.model, InputKind::Model, "the model");
      require_not_input(output, labels_file(), InputKind::File, "the labels");
      export_labels(bench.neurons.labels(), labelled_model(bench), output);
      emit bench.exporter.done(
          qt("Exported " + counted(std::ssize(bench.neurons.labels()), "label")));
    } catch (const Error& error) {
      emit bench.exporter.failed(error);
    }
  };
  ask_for_paths(parent, "Export labels", Wanted::NewFile, write, "labels.csv");
}

}  // namespace residua::ui
