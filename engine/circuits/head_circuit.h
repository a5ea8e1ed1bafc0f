#pragma once

#include "engine/circuits/folded_model.h"

namespace residua {

/// Which of a head's matrices an analysis reads, and with what for tokens.
struct HeadCircuit {
  HeadId head;
  Embedding embedding = Embedding::Auto;
  Index distance = 0;  ///< From key to query, if positions are rotary.
  /// Keys are what this earlier head writes for a token: QK becomes QK OVᵀ.
  std::optional<HeadId> keys_through;
  /// The same for values, which makes the two a virtual head: OV becomes OV OV.
  std::optional<HeadId> values_through;
  /// Their OV circuits are added to the head's.
  std::vector<HeadId> summed;

  bool operator==(const HeadCircuit&) const = default;

  /// Destination by source. Throws unless a head that is read through is in an earlier layer.
  LowRank qk(const FoldedModel& model) const;
  /// Source by out.
  LowRank ov(const FoldedModel& model) const;
  Matrix token_vectors(const FoldedModel& model, const Task& task) const {
    return model.token_vectors(model.resolve(embedding, head.layer), task);
  }
  std::string cache_key(const FoldedModel& model) const;
};

struct TokenValue {
  TokenId id = 0;
  float value = 0;
};

/// The largest of a row with an entry for each token, or the smallest. Ids that have no text are
/// left out.
std::vector<TokenValue> top_tokens(const Matrix& row, const Vocabulary& vocabulary, Index count,
                                   bool smallest = false);

/// Throws, showing the split, unless `text` is one token.
TokenId single_token(const Vocabulary& vocabulary, const std::string& text, bool as_id = false);

/// In the order that they first occur.
std::vector<TokenId> distinct(std::span<const TokenId> ids);

/// Throws unless the model's outputs are its input tokens.
void require_one_vocabulary(const Architecture& architecture);

}  // namespace residua
