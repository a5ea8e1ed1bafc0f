#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/core/json.h"
#include "engine/text/piece.h"

namespace residua {

constexpr Index kMaxTextBytes = 100'000'000;

/// The pipeline of a tokenizer.json. Safe to use from several threads at once.
class Tokenizer {
 public:
  /// `source` names the document in errors.
  Tokenizer(const Json& document, const std::string& source);
  ~Tokenizer();

  /// Adds no start token. A byte that is not UTF-8 is encoded by itself.
  std::vector<Token> encode(std::string_view text) const;

  /// One more than the largest id.
  Index size() const { return std::ssize(spellings_); }
  /// Not always UTF-8: a token may hold part of a character. Empty if no token has the id.
  std::string_view bytes_of(TokenId id) const;
  std::optional<TokenId> id_of(std::string_view bytes) const;
  bool is_special(TokenId id) const { return special_.contains(id); }
  /// The token that the tokenizer's own template puts first.
  std::optional<TokenId> start_token() const { return start_token_; }

 private:
  struct Stages;

  void encode_valid(Piece piece, std::vector<Token>& out) const;

  std::unique_ptr<Stages> stages_;
  std::vector<std::string> spellings_;
  std::set<TokenId> special_;
  std::optional<TokenId> start_token_;
};

}  // namespace residua
