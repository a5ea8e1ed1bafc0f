#pragma once

#include <unordered_map>

#include "engine/core/database.h"
#include "engine/units/index/index_info.h"
#include "engine/units/scan/windows.h"

namespace residua {

struct UnitSummary {
  Unit id;
  float max = 0;
  float density = 0;
  std::vector<TokenId> peaks;  ///< The token of each of its strongest examples.
};

/// Reads the tables of one file: an index of any format, or an update. No row is used unless it is
/// as it was written.
class IndexFile {
 public:
  IndexFile(const fs::path& path, const DatabaseFormat& format);

  const Database& database() const { return database_; }
  const IndexInfo& info() const { return info_; }
  /// Empty for a format that cannot have an update.
  const std::string& identity() const { return identity_; }
  /// An update's is the identity of its index.
  const std::string& extends() const { return extends_; }

  std::vector<std::string> token_texts() const;
  std::vector<UnitSummary> summaries(const std::string& space) const;
  std::vector<float> sketch(const Group& group) const;
  /// Of `count` units from `first` on, end to end.
  std::vector<Index> counts(const Group& group, Index first, Index count) const;
  /// Calls `use` with each of those units in turn.
  void read_examples(const Group& group, Index first, Index count,
                     const std::function<void(Index unit, UnitExamples&&)>& use) const;

  std::optional<Window> window(Index id) const;
  /// In the order of their hashes, while `use` returns true.
  void for_each_window(const std::function<bool(const Window&)>& use) const;

 private:
  class Rows;
  struct Text {
    Index id;
    std::vector<TokenId> ids;
  };
  using Texts = std::unordered_map<Index, Text>;

  Window window_in(const Statement& row) const;
  void complete(Example& example, std::int32_t salt, Rows& windows, Texts& texts) const;

  Database database_;
  Index format_;  // an update has the tables of format 4
  std::optional<Index> window_count_;
  std::string identity_;
  std::string extends_;
  IndexInfo info_;
};

}  // namespace residua
