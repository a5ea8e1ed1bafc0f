#pragma once

#include <map>
#include <optional>

#include "engine/core/files.h"
#include "engine/model/unit.h"

namespace residua {

struct Label {
  std::string label;
  std::string note;
  std::string author;  ///< The person or the language model that wrote the label.
  std::string date;    ///< In ISO 8601. `save_label` fills it in if it is empty.
  bool by_model = false;
  std::optional<double> score;  ///< Of a model's label: balanced accuracy on held-out examples.

  bool operator==(const Label&) const = default;
  bool is_empty() const { return label.empty() && note.empty(); }
  /// "model-labelled by NAME, score 0.83"; empty for a person's label.
  std::string model_mark() const;
};

/// `old` as a person has changed it, dated now. New words for the label make it theirs, with no
/// score; a new note alone leaves a model's label the model's.
Label edited_label(const Label& old, const std::string& label, const std::string& note,
                   const std::string& author);
/// Whom a person's labels are credited to: `$RESIDUA_AUTHOR`, else the login name.
std::string default_author();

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

struct LabelMerge {
  Index added = 0;
  Index unchanged = 0;          ///< Already there, in the same words.
  std::vector<Unit> conflicts;  ///< Those that already have other words.
};

/// What to do where a unit already has another label or note.
enum class OnConflict { ChangeNothing, KeepMine, Replace };

/// Stores many labels in one transaction. An empty label or note erases nothing.
LabelMerge merge_labels(const std::string& weights_hash, const Labels& labels, OnConflict rule,
                        const fs::path& file = labels_file());

}  // namespace residua
