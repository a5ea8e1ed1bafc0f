#pragma once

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

/// What an index is an index of.
struct IndexInfo {
  OpenRequest source;
  Provenance provenance;
  std::string architecture;  ///< Its `layers_fingerprint`.
  Index n_heads = 0;
  Index d_mlp = 0;
  Index d_vocab = 0;
  bool has_ln = false;     ///< SoLU's.
  bool is_signed = false;  ///< The MLP is gated, so its negative values are sampled too.
  bool has_tokenizer = false;
  Index window = 0;
  std::vector<Index> layers;

  std::vector<Coverage> corpora;
  /// The sketch of a unit that is always 1. Its last entry is the number of tokens scanned.
  std::vector<double> ones = std::vector<double>(kSketchRows);

  std::vector<Group> groups() const;
  Index size_of(UnitKind kind) const { return kind == UnitKind::Head ? n_heads : d_mlp; }
  Index tokens() const { return static_cast<Index>(ones.back()); }
  Index documents() const;
  bool is_complete() const;
  /// "gpt2, 1,024 of 4,096 tokens"
  std::string summary() const;

  /// Why the two cannot be merged, as in "is from other weights (gpt2)"; empty if they can.
  std::string difference_from(const IndexInfo& other) const;
  /// Throws, with what there is, unless `name` is a unit of this kind that was scanned.
  UnitId parse_unit(std::string_view name, UnitKind kind) const;
};

/// Both leave out `done` and `ones`, which are stored as they are.
std::string to_text(const IndexInfo& info);
IndexInfo index_info_from(std::string_view text, const std::string& source);

}  // namespace residua
