#pragma once

#include "engine/units/index/index.h"

namespace residua {

/// Where an index's parts come from.
struct IndexContents {
  const IndexInfo& info;
  const std::vector<std::string>& token_texts;
  /// Valid until the next call.
  std::function<const GroupRecord&(const Group&)> record;
  std::function<std::optional<Window>(Index id)> window;
};

/// Writes beside `destination` and renames, so a failure or a full disk leaves the old file whole.
/// Only the windows that examples refer to are kept.
void write_index(const fs::path& destination, const IndexContents& contents, const Task& task = {});

/// One index from several of the same model and settings: of other corpora, or of other shards of
/// one. `destination` may be among them. An input that adds nothing is passed over, and one that
/// partly repeats the others is an error.
IndexInfo merge_indexes(const std::vector<fs::path>& inputs, const fs::path& destination,
                        const Task& task = {});

}  // namespace residua
