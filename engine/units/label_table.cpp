#include "engine/units/label_table.h"

#include <algorithm>
#include <charconv>
#include <regex>
#include <set>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/corpus/row_reader.h"
#include "engine/units/index/index_info.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

constexpr const char* kLabelColumns =
    "Give it the columns layer, neuron and label, as Export labels writes them";

// Throws unless the unit exists.
using UnitCheck = std::function<void(const Unit&)>;

// Lists of neurons call the column `index`, which is also what pandas may call its own row numbers.
std::string unit_column(const Fields& names) {
  for (const char* wanted : {"neuron", "unit", "index"}) {
    if (std::ranges::count(names, wanted, plain_name) > 0) return wanted;
  }
  return "";
}

bool is_label_header(const Fields& names) {
  return !unit_column(names).empty() && std::ranges::count(names, "layer", plain_name) > 0 &&
         std::ranges::count(names, "label", plain_name) > 0;
}

// The reverse of the guard that `CsvWriter` puts before text that looks like a formula.
std::string unguarded(const std::string& cell) {
  const auto next = cell.find_first_not_of(" \t\r\n", 1);
  const bool is_guarded =
      cell.starts_with("''") || (cell.starts_with('\'') && next != cell.npos &&
                                 std::string_view("=+-@").find(cell[next]) != cell.npos);
  return is_guarded ? cell.substr(1) : cell;
}

// One row's cells, by the plain names of their columns.
class LabelRow {
 public:
  explicit LabelRow(const Json& row) : unit_column_(unit_column(keys_in(row))) {
    for (const auto& [name, value] : row.items()) {
      const std::string key = plain_name(name);
      // The reader adds a number to the name of a repeated column.
      const std::string stem = key.substr(0, key.find("_(column"));
      const std::string cell = value.is_string() ? value.get<std::string>()
                               : value.is_null() ? ""
                                                 : value.dump();
      if (!cells_.emplace(stem, cell).second && cells_[stem] != cell)
        throw Error("two columns are named " + excerpt(stem), "Remove or rename one of them");
    }
  }

  std::string text(const std::string& column) const {
    return cells_.contains(column) ? unguarded(cells_.at(column)) : "";
  }
  std::string word(const std::string& column) const { return std::string(trimmed(text(column))); }

  Unit unit() const {
    const std::string space = ascii_lower(word("space"));
    return {space.empty() ? kNeuronSpace : space, whole("layer"), whole(unit_column_)};
  }

  Label label() const {
    const std::string mark = ascii_lower(word("model_labelled"));
    const bool by_model = mark == "yes" || mark == "true" || mark == "1";
    if (!by_model && !mark.empty() && mark != "no" && mark != "false" && mark != "0")
      throw Error("model_labelled is " + excerpt(mark), "Write yes or no");
    return {text("label"), text("note"), text("author"),
            word("date"),  by_model,     by_model ? score() : std::nullopt};
  }

 private:
  // pandas writes whole numbers as 3.0 if their column has a gap.
  Index whole(const std::string& column) const {
    const std::string cell = word(column);
    const bool has_point = cell.ends_with(".0") || cell.ends_with(",0");
    if (const auto number = parse_index(cell.substr(0, cell.size() - (has_point ? 2 : 0))))
      return *number;
    throw Error(fmt::format("its {} is {}", column, cell.empty() ? "empty" : excerpt(cell)),
                "Write the layer and the neuron as whole numbers in digits, a column for each");
  }

  std::optional<double> score() const {
    const std::string cell = replace_all(word("label_score"), ",", ".");
    if (cell.empty()) return std::nullopt;
    double value = NAN;
    const char* const end = cell.data() + cell.size();
    if (std::from_chars(cell.data(), end, value).ptr != end || !(value >= 0 && value <= 1))
      throw Error("its label_score is " + excerpt(word("label_score")),
                  "Write a number from 0 to 1, or nothing");
    return value;
  }

  std::string unit_column_;
  std::map<std::string, std::string> cells_;
};

void add_label_row(const LabelRow& row, const std::string& weights_hash, const UnitCheck& check,
                   Labels& labels, std::set<std::string>& notes) {
  Label label = row.label();
  if (trimmed(label.label).empty() && trimmed(label.note).empty()) return;
  const std::string weights = ascii_lower(row.word("weights_hash"));
  if (weights.empty())
    notes.insert("Labels with no weights_hash were taken to be of this model.");
  else if (weights != weights_hash)
    throw Error(fmt::format("its label is of other weights ({})",
                            excerpt(row.word("model").empty() ? weights : row.word("model"))),
                "Import the file into the model that it was made for");
  const Unit unit = row.unit();
  check(unit);
  static const std::regex kIsoDate(R"(\d{4}-\d\d-\d\d([T ][-+:.\dZ]{1,30})?)");
  if (!label.date.empty() && !std::regex_match(label.date, kIsoDate)) {
    notes.insert("Dates that are not written as year-month-day were left out.");
    label.date.clear();
  }
  const Label& kept = labels.emplace(base_of(unit), label).first->second;
  if (kept.label != label.label || kept.note != label.note)
    throw Error("an earlier row gives " + phrase_for(base_of(unit)) + " another label or note",
                "Keep one of the two rows");
}

LabelTable read_checked_labels(const fs::path& path, const std::string& weights_hash,
                               const UnitCheck& check) {
  std::set<std::string> notes;
  const RowOptions options{.knows_names = is_label_header, .note = [&](const std::string& clause) {
                             notes.insert("In this file, " + clause + ".");
                           }};
  DataFile file(path);
  const std::unique_ptr<RowReader> rows = file.rows(options);
  LabelTable table;
  bool has_header = false;
  while (const std::optional<DataRow> row = rows->next()) {
    try {
      if (!row->fault.empty())
        throw Error(row->fault, "Put quotation marks round any field that holds the separator");
      if (!row->value.is_object()) throw Error("it has no columns", kLabelColumns);
      has_header = has_header || is_label_header(keys_in(row->value));
      if (!has_header)
        throw Error("its columns are " + quoted_list(keys_in(row->value)), kLabelColumns);
      add_label_row(LabelRow(row->value), weights_hash, check, table.labels, notes);
    } catch (const Error& error) {
      throw Error(path.string() + ", " + row->place + ": " + error.problem(), error.remedy());
    }
  }
  if (table.labels.empty()) throw Error(path, "it holds no labels", kLabelColumns);
  if (!file.encoding_note().empty()) options.note(file.encoding_note());
  table.notes.assign(notes.begin(), notes.end());
  return table;
}

}  // namespace

void end_label_header(CsvWriter& csv) {
  csv.row("space", "model", "weights_hash", "author", "date", "model_labelled", "label_score");
}

void end_label_row(CsvWriter& csv, const Unit& unit, const Label& label, const Provenance& model) {
  // A spreadsheet would translate true and false into its own language.
  const char* mark = label.by_model ? "yes" : "no";
  csv.row(unit.space, model.model, model.weights_hash, label.author, label.date,
          label.is_empty() ? "" : mark, label.score ? fmt::format("{}", *label.score) : "");
}

void add_label_origin(Json& entry, const Label& label) {
  entry["author"] = escape_invalid_utf8(label.author);
  entry["date"] = label.date;
  entry["model_labelled"] = label.by_model;
  entry["label_score"] = label.score ? Json(*label.score) : Json();
}

void shorten_label_origin(Json& entry, const Label& label) {
  for (const char* key : {"author", "date", "model_labelled", "label_score"}) entry.erase(key);
  if (label.by_model) entry["label"] = label.label + " (" + label.model_mark() + ")";
}

void export_labels(const Labels& labels, const Provenance& model, const fs::path& destination) {
  CsvWriter csv(destination);
  for (const char* column : {"layer", "neuron", "label", "note"}) csv.add(column);
  end_label_header(csv);
  for (const auto& [unit, label] : labels) {
    for (const Index number : {unit.layer, unit.index}) csv.add(number);
    csv.add(label.label);
    csv.add(label.note);
    end_label_row(csv, unit, label, model);
  }
  csv.commit();
}

LabelTable read_label_table(const fs::path& path, const std::string& weights_hash,
                            const Architecture& architecture) {
  return read_checked_labels(path, weights_hash, [&](const Unit& unit) {
    parse_unit(unit.space, unit.name(), architecture);
  });
}

LabelTable read_label_table(const fs::path& path, const IndexInfo& index) {
  return read_checked_labels(path, index.provenance.weights_hash, [&](const Unit& unit) {
    const bool is_held = std::ranges::any_of(index.spaces, [&](const IndexedSpace& space) {
      return base_of(space.key) == base_of(unit.space) &&
             index.has({space.key, unit.layer, unit.index});
    });
    if (!is_held)
      throw Error(
          "the index has no " + printable(phrase_for(unit)),
          "Correct the row, or if the scan left that unit out, import into the model itself");
  });
}

std::string describe_conflicts(const LabelMerge& merge) {
  std::vector<std::string> names(merge.conflicts.size());
  std::ranges::transform(merge.conflicts, names.begin(), phrase_for);
  return fmt::format("{} already {} another label or note ({})", counted(std::ssize(names), "unit"),
                     names.size() == 1 ? "has" : "have", quoted_list(names));
}

std::string describe_import(const LabelMerge& merge, OnConflict rule) {
  std::string text = "Added " + counted(merge.added, "label");
  if (!merge.conflicts.empty())
    text += fmt::format(rule == OnConflict::Replace ? fmt::runtime(", and replaced {}")
                                                    : fmt::runtime(", and kept yours for {}"),
                        counted(std::ssize(merge.conflicts), "other unit"));
  if (merge.unchanged > 0)
    text += fmt::format(". {} {} already here", grouped(merge.unchanged),
                        merge.unchanged == 1 ? "was" : "were");
  return text + ".";
}

}  // namespace residua
