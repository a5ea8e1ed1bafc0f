#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <tsl/robin_map.h>

#include "engine/core/json_reader.h"
#include "engine/text/piece.h"

namespace residua {

constexpr Index kMaxVocabulary = 10'000'000;

/// Byte-pair encoding: the `model` stage of a tokenizer.json.
class Bpe {
 public:
  Bpe(JsonReader model, bool byte_level);

  /// `word` may hold bytes that are not UTF-8. Takes n log n time in its length.
  void encode(Piece word, std::vector<Token>& out) const;

  /// The bytes that each id stands for; empty where no token has the id.
  std::vector<std::string> spellings() const;

 private:
  struct Merge {
    std::int32_t rank;
    TokenId id;
  };

  void read_vocabulary(JsonReader& model);
  void read_merges(JsonReader& model);
  std::optional<TokenId> find(const std::string& token) const;
  const Merge* find_merge(TokenId left, TokenId right) const;
  void add_symbols(Piece word, std::vector<Token>& out) const;
  void merge_from(std::size_t first, std::vector<Token>& tokens) const;

  bool byte_level_;
  bool ignore_merges_;
  bool fuse_unknown_;
  std::optional<TokenId> unknown_;
  // These lookups are most of the time that reading and using a tokenizer takes.
  tsl::robin_map<std::string, TokenId> ids_;
  tsl::robin_map<std::uint64_t, Merge> merges_;
  /// In the byte alphabet, or as `<0x0A>` with byte fallback.
  std::array<std::optional<TokenId>, 256> byte_ids_;
};

}  // namespace residua
