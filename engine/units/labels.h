#pragma once

#include <map>

#include "engine/core/files.h"
#include "engine/model/architecture.h"

namespace residua {

struct Label {
  std::string label;
  std::string note;

  bool operator==(const Label&) const = default;
};

using Labels = std::map<Unit, Label>;

/// The user's labels and notes for every model, by the hash of its weights, so they belong to no
/// index: residua/labels.sqlite in `$XDG_DATA_HOME`, else in `~/.local/share`.
fs::path labels_file();

Labels read_labels(const std::string& weights_hash, const fs::path& file = labels_file());
/// On disk when it returns. An empty label with an empty note is removed.
void save_label(const std::string& weights_hash, Unit neuron, const Label& label,
                const fs::path& file = labels_file());

/// As CSV.
void export_labels(const Labels& labels, const fs::path& destination);

}  // namespace residua
