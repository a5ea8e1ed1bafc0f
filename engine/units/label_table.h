#pragma once

#include "engine/core/csv.h"
#include "engine/core/provenance.h"
#include "engine/model/architecture.h"
#include "engine/units/labels.h"

// Labels as a table, to share and to edit in a spreadsheet.

namespace residua {

struct IndexInfo;

/// Ends the header, or a row, of any table of labels with the columns that say which weights a
/// label is of, and who wrote it and when.
void end_label_header(CsvWriter& csv);
void end_label_row(CsvWriter& csv, const Unit& unit, const Label& label, const Provenance& model);
/// Adds `author`, `date`, `model_labelled` and `label_score` to an object.
void add_label_origin(Json& entry, const Label& label);
/// For a terminal: takes those four away again, and puts a model's mark after its `label`.
void shorten_label_origin(Json& entry, const Label& label);

/// As CSV.
void export_labels(const Labels& labels, const Provenance& model, const fs::path& destination);

struct LabelTable {
  Labels labels;
  std::vector<std::string> notes;  ///< What was assumed or left out, as sentences.
};

/// Reads a table with the columns `layer`, `neuron` and `label`, and any others of an export.
/// Throws, naming the line, if a row is unclear, is of other weights, or is of a unit that the
/// model lacks.
LabelTable read_label_table(const fs::path& path, const std::string& weights_hash,
                            const Architecture& architecture);
/// The same without the model, for units that the index holds.
LabelTable read_label_table(const fs::path& path, const IndexInfo& index);

/// "2 units already have another label or note (neuron 0.3 and neuron 0.7)"
std::string describe_conflicts(const LabelMerge& merge);
/// "Imported 5 labels. …"
std::string describe_import(const LabelMerge& merge, OnConflict rule);

}  // namespace residua
