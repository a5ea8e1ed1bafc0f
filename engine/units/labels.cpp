#include "engine/units/labels.h"

#include "engine/core/csv.h"
#include "engine/core/database.h"
#include "engine/core/system.h"

namespace residua {
namespace {

constexpr DatabaseFormat kFormat{"file of labels", 0x52734E4C, 1};
constexpr const char* kSchema =
    "CREATE TABLE IF NOT EXISTS labels(weights TEXT, layer INTEGER, number INTEGER, label TEXT, "
    "note TEXT, PRIMARY KEY (weights, layer, number));";

}  // namespace

fs::path labels_file() {
  return expand_path(environment({"XDG_DATA_HOME"}).value_or("~/.local/share")) / "residua" /
         "labels.sqlite";
}

Labels read_labels(const std::string& weights_hash, const fs::path& file) {
  Labels labels;
  std::error_code ignored;
  if (!is_file(file) || fs::file_size(file, ignored) == 0) return labels;
  // Undoing a write that was cut short takes a writer.
  const Database database(file, kFormat, is_file(file.string() + "-journal") ? kSchema : nullptr);
  Statement query(database, "SELECT layer, number, label, note FROM labels WHERE weights = ?");
  for (query.with(weights_hash); query.step();)
    labels[{kNeuronSpace, query.integer(0), query.integer(1)}] = {std::string(query.bytes(2)),
                                                                  std::string(query.bytes(3))};
  return labels;
}

void save_label(const std::string& weights_hash, Unit neuron, const Label& label,
                const fs::path& file) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  const Database database(file, kFormat, kSchema);
  if (label == Label{}) {
    Statement(database, "DELETE FROM labels WHERE weights = ? AND layer = ? AND number = ?")
        .with(weights_hash, neuron.layer, neuron.index)
        .step();
  } else {
    Statement(database, "REPLACE INTO labels VALUES (?, ?, ?, ?, ?)")
        .with(weights_hash, neuron.layer, neuron.index, label.label, label.note)
        .step();
  }
}

void export_labels(const Labels& labels, const fs::path& destination) {
  CsvWriter csv(destination);
  csv.row("layer", "neuron", "label", "note");
  for (const auto& [neuron, label] : labels)
    csv.row(neuron.layer, neuron.index, label.label, label.note);
  csv.commit();
}

}  // namespace residua
