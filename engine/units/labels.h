#pragma once

#include <map>

#include "engine/core/files.h"
#include "engine/model/unit.h"

namespace residua {

struct Label {
  std::string label;
  std::string note;

  bool operator==(const Label&) const = default;
};

/// Every reading of a unit has the one label, which is kept under its base space.
using Labels = std::map<Unit, Label>;

/// Empty if it has none.
const Label& label_in(const Labels& labels, const Unit& unit);

/// The user's labels and notes for every model, by the hash of its weights, so they belong to no
/// index: residua/labels.sqlite in `$XDG_DATA_HOME`, else in `~/.local/share`.
fs::path labels_file();

Labels read_labels(const std::string& weights_hash, const fs::path& file = labels_file());
/// On disk when it returns. An empty label with an empty note is removed. A file of an
/// earlier format is migrated in the same transaction.
void save_label(const std::string& weights_hash, const Unit& unit, const Label& label,
                const fs::path& file = labels_file());

/// As CSV.
void export_labels(const Labels& labels, const fs::path& destination);

}  // namespace residua
