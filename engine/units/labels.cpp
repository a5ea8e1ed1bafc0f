#include "engine/units/labels.h"

#include <algorithm>

#include "engine/core/csv.h"
#include "engine/core/database.h"
#include "engine/core/system.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

constexpr DatabaseFormat kFormat{"file of labels", 0x52734E4C, 2};
constexpr const char* kSchema =
    "CREATE TABLE IF NOT EXISTS labels(weights TEXT, space TEXT, layer INTEGER, number INTEGER, "
    "label TEXT, note TEXT, PRIMARY KEY (weights, space, layer, number));";

// Format 1 labelled only neurons, and had no column for the space.
void migrate_format_1(const Database& database) {
  database.execute("ALTER TABLE labels RENAME TO old_labels");
  database.execute(kSchema);
  database.execute(
      "INSERT INTO labels SELECT weights, 'neuron', layer, number, label, note FROM old_labels; "
      "DROP TABLE old_labels; PRAGMA user_version = 2;");
}

}  // namespace

const Label& label_in(const Labels& labels, const Unit& unit) {
  static const Label none;
  const auto found = labels.empty() ? labels.end() : labels.find(base_of(unit));
  return found == labels.end() ? none : found->second;
}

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
  // One transaction, so that no other program migrates the file between the two reads.
  database.execute("BEGIN");
  Statement query(database,
                  database.version() == 1
                      ? "SELECT 'neuron', layer, number, label, note FROM labels WHERE weights = ?"
                      : "SELECT space, layer, number, label, note FROM labels WHERE weights = ?");
  for (query.with(weights_hash); query.step();) {
    const Unit unit{std::string(query.bytes(0)), query.integer(1), query.integer(2)};
    labels[unit] = {std::string(query.bytes(3)), std::string(query.bytes(4))};
  }
  return labels;
}

void save_label(const std::string& weights_hash, const Unit& unit, const Label& label,
                const fs::path& file) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  const Database database(file, kFormat, kSchema);
  database.execute("BEGIN IMMEDIATE");
  if (database.version() == 1) migrate_format_1(database);
  const std::string space = base_of(unit.space);
  if (label == Label{}) {
    Statement(database,
              "DELETE FROM labels WHERE weights = ? AND space = ? AND layer = ? AND number = ?")
        .with(weights_hash, space, unit.layer, unit.index)
        .step();
  } else {
    Statement(database, "REPLACE INTO labels VALUES (?, ?, ?, ?, ?, ?)")
        .with(weights_hash, space, unit.layer, unit.index, label.label, label.note)
        .step();
  }
  database.execute("COMMIT");
}

void export_labels(const Labels& labels, const fs::path& destination) {
  CsvWriter csv(destination);
  // Labels of neurons alone keep the four columns that scripts already read.
  const bool names_spaces = std::ranges::any_of(
      labels, [](const auto& each) { return each.first.space != kNeuronSpace; });
  const auto write = [&](std::string_view space, const auto&... cells) {
    names_spaces ? csv.row(cells..., space) : csv.row(cells...);
  };
  write("space", "layer", "neuron", "label", "note");
  for (const auto& [unit, label] : labels)
    write(unit.space, unit.layer, unit.index, label.label, label.note);
  csv.commit();
}

}  // namespace residua
