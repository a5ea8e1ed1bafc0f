#pragma once

#include "engine/units/index/index_file.h"

namespace residua {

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

/// A scan's result, which holds its own text and needs no model. While a scan runs, and after one
/// was killed, its latest progress may be in an update beside the index, which is read with it.
/// Both are replaced whole and never changed, so an open index stays as it was. Safe to use from
/// several threads.
class NeuronIndex {
 public:
  explicit NeuronIndex(const fs::path& path);
  static bool is_index(const fs::path& path);
  /// Reads no more of it than that takes.
  static IndexInfo info_of(const fs::path& path);

  const fs::path& path() const { return file_.database().path(); }
  const IndexInfo& info() const { return latest().info(); }
  /// As `Vocabulary::text_of` gave them.
  const std::vector<std::string>& token_texts() const { return token_texts_; }
  /// What an update to it must name. Empty if its format can have none.
  const std::string& identity() const { return file_.identity(); }

  std::vector<UnitSummary> summaries(const std::string& space) const {
    return latest().summaries(space);
  }
  UnitReport report(const Unit& unit) const;
  std::vector<float> sketch(const Group& group) const { return latest().sketch(group); }
  GroupSums sums(const Group& group) const;
  /// Offers each unit's examples to its record.
  void offer_examples(const Group& group, std::span<UnitRecord> records) const;
  GroupRecord record(const Group& group) const;

  std::optional<Window> window(Index id) const;
  /// In the order of their hashes, which is as good as shuffled, while `use` returns true. Those
  /// that only an update has are left out.
  void for_each_window(const std::function<bool(const Window&)>& use) const {
    file_.for_each_window(use);
  }

 private:
  const IndexFile& latest() const { return update_ ? *update_ : file_; }
  UnitExamples examples_of(const Unit& unit) const;
  Snippet snippet_of(const FullExample& example) const;

  IndexFile file_;
  std::unique_ptr<const IndexFile> update_;
  std::vector<std::string> token_texts_;
};

}  // namespace residua
