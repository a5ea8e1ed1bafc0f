#pragma once

#include "engine/checkpoint/dictionary/dictionary_request.h"
#include "engine/checkpoint/open_request.h"
#include "engine/core/provenance.h"
#include "engine/corpus/corpus.h"
#include "engine/model/architecture.h"
#include "engine/units/index/unit_record.h"

namespace residua {

/// How much of one corpus an index has seen.
struct Coverage {
  std::string fingerprint;
  CorpusRequest request;
  Index documents = 0;
  Index tokens = 0;        ///< Of all of it.
  std::vector<bool> done;  ///< By window.

  Index windows_done() const;
};

/// The units of one space that an index holds.
struct IndexedSpace {
  std::string key;
  Index size = 0;  ///< In each layer.
  std::vector<Index> layers;
  bool is_signed = false;  ///< Its negative values are sampled too.

  bool operator==(const IndexedSpace&) const = default;
  Index units() const { return size * std::ssize(layers); }
};

/// What an index is an index of.
struct IndexInfo {
  OpenRequest source;
  DictionaryRequest dictionary;  ///< Where its features came from, if it has any.
  Provenance provenance;
  std::string architecture;  ///< Its `layers_fingerprint`.
  Index d_vocab = 0;
  bool has_tokenizer = false;
  Index window = 0;
  std::vector<Index> layers;  ///< Those that were asked for. A space may lack some.
  std::vector<IndexedSpace> spaces;

  std::vector<Coverage> corpora;
  /// The sketch of a unit that is always 1. Its last entry is the number of tokens scanned.
  std::vector<double> ones = std::vector<double>(kSketchRows);

  std::vector<Group> groups() const;
  Index units() const;
  /// Null if it was not scanned.
  const IndexedSpace* find(const std::string& key) const;
  /// Throws, with what there is, if it was not scanned.
  const IndexedSpace& space(const std::string& key) const;
  std::vector<std::string> space_keys() const;
  /// Empty if it has no features.
  std::string feature_space() const;
  /// The key itself if it was scanned, and otherwise that of its base, or for the alias of features
  /// that of its dictionary.
  std::string nearest_to(const std::string& key) const;
  /// The other spaces here that read the same units.
  std::vector<std::string> other_readings_of(const std::string& key) const;
  bool has(const Unit& unit) const;
  Index tokens() const { return static_cast<Index>(ones.back()); }
  Index documents() const;
  bool is_complete() const;
  /// "gpt2, 1,024 of 4,096 tokens"
  std::string summary() const;

  /// Why the two cannot be merged, as in "is from other weights (gpt2)"; empty if they can.
  std::string difference_from(const IndexInfo& other) const;
  /// Throws, with what there is, unless `name` is a unit of this space that was scanned.
  Unit parse_unit(const std::string& key, std::string_view name) const;
};

/// Both leave out `done` and `ones`, which are stored as they are.
std::string to_text(const IndexInfo& info);
IndexInfo index_info_from(std::string_view text, Index format, const std::string& source);

}  // namespace residua
