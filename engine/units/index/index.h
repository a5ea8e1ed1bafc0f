#pragma once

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

/// A window's text, with a unit's activations on some or all of it and one token marked.
struct Snippet : Window {
  Index marked = 0;
  Index first = 0;  ///< The position of the first activation.
  std::vector<float> activations;

  /// NaN where none was kept.
  float at(Index position) const;
};

/// Activations from `low` up to `high`.
struct Interval {
  float low = 0;
  float high = 0;
  Index tokens = 0;
  std::vector<Snippet> samples;
};

struct UnitReport {
  Unit id;
  float max = 0;
  float density = 0;
  std::vector<Index> counts;  ///< By `levels::bin_of`.
  std::vector<Snippet> strongest;
  std::vector<Interval> intervals;  ///< Highest first.
  std::vector<Snippet> silent;
};

/// A scan's result, which holds its own text and needs no model. An index is replaced whole and
/// never changed, so an open one stays as it was. Safe to use from several threads.
class NeuronIndex {
 public:
  explicit NeuronIndex(const fs::path& path);
  static bool is_index(const fs::path& path);

  const fs::path& path() const { return database_.path(); }
  const IndexInfo& info() const { return info_; }
  /// As `Vocabulary::text_of` gave them.
  const std::vector<std::string>& token_texts() const { return token_texts_; }

  std::vector<UnitSummary> summaries(const std::string& space) const;
  UnitReport report(const Unit& unit) const;
  GroupRecord record(const Group& group) const;
  std::vector<float> sketch(const Group& group) const;

  std::optional<Window> window(Index id) const;
  /// In the order of their hashes, which is as good as shuffled, while `use` returns true.
  void for_each_window(const std::function<bool(const Window&)>& use) const;

 private:
  class Rows;

  UnitRecord record_in(Rows& query, Index id) const;
  Window window_in(const Statement& row) const;
  Snippet snippet_of(const Example& example) const;

  Database database_;
  bool has_checksums_;
  std::optional<Index> window_count_;
  IndexInfo info_;
  std::vector<std::string> token_texts_;
};

}  // namespace residua
