#include "engine/units/labels.h"

#include <chrono>
#include <cmath>

#include <fmt/chrono.h>

#include "engine/core/database.h"
#include "engine/core/system.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

constexpr DatabaseFormat kFormat{"file of labels", 0x52734E4C, 3};
constexpr const char* kSchema =
    "CREATE TABLE IF NOT EXISTS labels(weights TEXT, space TEXT, layer INTEGER, number INTEGER, "
    "label TEXT, note TEXT, author TEXT, date TEXT, by_model INTEGER, score REAL, "
    "PRIMARY KEY (weights, space, layer, number));";

// Today's columns, from a table of any format. Format 1 labelled only neurons, and formats 1 and 2
// did not say who wrote a label, or when.
const char* label_columns(Index format) {
  return format == 1 ? "weights, 'neuron', layer, number, label, note, '', '', 0, NULL"
         : format == 2
             ? "weights, space, layer, number, label, note, '', '', 0, NULL"
             : "weights, space, layer, number, label, note, author, date, by_model, score";
}

std::string label_date_now() { return fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))); }

Labels labels_stored_in(const Database& database, const std::string& weights_hash) {
  const std::string sql =
      fmt::format("SELECT {} FROM labels WHERE weights = ?", label_columns(database.version()));
  Statement query(database, sql.c_str());
  const auto text = [&](int column) { return std::string(query.bytes(column)); };
  Labels labels;
  for (query.with(weights_hash); query.step();) {
    Label& label = labels[{text(1), query.integer(2), query.integer(3)}];
    label = {text(4), text(5), text(6), text(7), query.integer(8) != 0};
    if (!std::isnan(query.real(9))) label.score = query.real(9);
  }
  return labels;
}

// One transaction, which begins by migrating a file of an earlier format.
class LabelTransaction {
 public:
  LabelTransaction(std::string weights_hash, const fs::path& file)
      : weights_(std::move(weights_hash)), database_(with_folder(file), kFormat, kSchema) {
    database_.execute("BEGIN IMMEDIATE");
    if (const Index format = database_.version(); format < kFormat.version) {
      database_.execute(fmt::format(
          "ALTER TABLE labels RENAME TO old_labels; {} INSERT INTO labels SELECT {} FROM "
          "old_labels; DROP TABLE old_labels; PRAGMA user_version = {};",
          kSchema, label_columns(format), kFormat.version));
    }
  }

  Labels stored() const { return labels_stored_in(database_, weights_); }

  void write(const Unit& unit, const Label& label) const {
    const std::string space = base_of(unit.space);
    if (label.is_empty()) {
      Statement(database_,
                "DELETE FROM labels WHERE weights = ? AND space = ? AND layer = ? AND number = ?")
          .with(weights_, space, unit.layer, unit.index)
          .step();
      return;
    }
    // SQLite stores NaN as null.
    Statement(database_, "REPLACE INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
        .with(weights_, space, unit.layer, unit.index, label.label, label.note, label.author,
              label.date, Index{label.by_model}, label.score.value_or(NAN))
        .step();
  }

  void commit() const { database_.execute("COMMIT"); }

 private:
  static fs::path with_folder(const fs::path& file) {
    std::error_code ignored;
    fs::create_directories(file.parent_path(), ignored);
    return file;
  }

  std::string weights_;
  Database database_;
};

}  // namespace

std::string Label::model_mark() const {
  if (!by_model) return "";
  return fmt::format("model-labelled{}{}, {}", author.empty() ? "" : " by ", author,
                     score ? fmt::format("score {:.2f}", *score) : "not scored");
}

Label edited_label(const Label& old, const std::string& label, const std::string& note,
                   const std::string& author) {
  if (label != old.label || old.label.empty()) return {label, note, author, label_date_now()};
  Label kept = old;
  kept.note = note;
  return kept;
}

std::string default_author() {
  return environment({"RESIDUA_AUTHOR", "USER", "LOGNAME"}).value_or("");
}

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
  std::error_code ignored;
  if (!is_file(file) || fs::file_size(file, ignored) == 0) return {};
  // Undoing a write that was cut short takes a writer.
  const Database database(file, kFormat, is_file(file.string() + "-journal") ? kSchema : nullptr);
  // One transaction, so that no other program migrates the file between the two reads.
  database.execute("BEGIN");
  return labels_stored_in(database, weights_hash);
}

void save_label(const std::string& weights_hash, const Unit& unit, const Label& label,
                const fs::path& file) {
  Label dated = label;
  if (dated.date.empty()) dated.date = label_date_now();
  const LabelTransaction transaction(weights_hash, file);
  transaction.write(unit, dated);
  transaction.commit();
}

LabelMerge merge_labels(const std::string& weights_hash, const Labels& labels, OnConflict rule,
                        const fs::path& file) {
  const LabelTransaction transaction(weights_hash, file);
  const Labels stored = transaction.stored();
  LabelMerge merge;
  for (const auto& [unit, given] : labels) {
    const Label& old = label_in(stored, unit);
    // Whoever wrote the label's words stays its author.
    Label merged = given.label.empty() || given.label == old.label ? old : given;
    if (old.is_empty()) merged = given;
    merged.note = given.note.empty() ? old.note : given.note;
    if (merged == old) {
      ++merge.unchanged;
      continue;
    }
    const bool conflicts = (!old.label.empty() && merged.label != old.label) ||
                           (!old.note.empty() && merged.note != old.note);
    if (conflicts) {
      merge.conflicts.push_back(unit);
    } else {
      ++merge.added;
    }
    if (!conflicts || rule == OnConflict::Replace) transaction.write(unit, merged);
  }
  if (merge.conflicts.empty() || rule != OnConflict::ChangeNothing) transaction.commit();
  return merge;
}

}  // namespace residua
