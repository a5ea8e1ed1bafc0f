#pragma once

#include "engine/units/index/index.h"

namespace residua {

struct GroupContents {
  std::span<const UnitRecord> units;
  GroupSums sums;
};

/// Where an index's parts come from.
struct IndexContents {
  const IndexInfo& info;
  const std::vector<std::string>& token_texts;
  /// Its units stay valid until the next call.
  std::function<GroupContents(const Group&)> group;
  std::function<std::optional<Window>(Index id)> window;
  int threads = 1;
};

/// Writes beside `destination` and renames, so a failure or a full disk leaves the old file whole.
/// Only the windows that examples refer to are kept. Any update to the old file is removed.
void write_index(const fs::path& destination, const IndexContents& contents, const Task& task = {});

/// The same for the update of `index`, which is left as it is: of the examples, only those that are
/// not marked as saved are written.
void write_update(const NeuronIndex& index, const IndexContents& contents);

/// One index from several of the same model and settings: of other corpora, or of other shards of
/// one. `destination` may be among them. An input that adds nothing is passed over, and one that
/// partly repeats the others is an error.
IndexInfo merge_indexes(const std::vector<fs::path>& inputs, const fs::path& destination,
                        const Task& task = {});

}  // namespace residua
