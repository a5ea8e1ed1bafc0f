#pragma once

#include "engine/corpus/corpus.h"

namespace residua {

/// A stretch of one document, which the model reads by itself.
struct Window {
  std::vector<TokenId> ids;  ///< With any start token.
  std::string source;        ///< "notes.txt", or "rows.csv, row 12".
  Index offset = 0;          ///< Tokens of the document before it.

  /// A hash of the tokens, never negative.
  Index id() const;
};

/// A window as it is cut from the corpus.
struct CutWindow : Window {
  Index ordinal = 0;
  /// For each token after the start token, a hash of where it ends in the text: the same under any
  /// tokenizer.
  std::vector<std::uint64_t> places;
};

struct WindowRequest {
  CorpusRequest corpus;
  Index length = 128;  ///< With the start token.
  std::optional<TokenId> start_token;
};

struct CorpusOutline {
  CorpusReport report;  ///< Its documents are those that gave any tokens.
  Index windows = 0;
  Index tokens = 0;  ///< Start tokens are not counted.
  std::uint64_t fingerprint = 0;
};

/// Streams the windows of the corpus's first `max_tokens` tokens. Throws if there are none.
CorpusOutline cut_windows(const Vocabulary& vocabulary, const WindowRequest& request,
                          const std::function<void(CutWindow&&)>& use, const Task& task = {});

/// A hash of the eight tokens that end at `position`, which near-duplicates share.
std::uint64_t context_key(std::span<const TokenId> ids, Index position, std::uint64_t seed);
/// The same key, as one unit has it.
inline std::uint64_t salted(std::uint64_t key, std::int32_t salt) {
  return key ^ static_cast<std::uint64_t>(salt) << 40;
}

/// One step of a 64-bit hash. Stored indexes depend on it, so it never changes.
std::uint64_t mixed(std::uint64_t hash, std::uint64_t value);

}  // namespace residua
