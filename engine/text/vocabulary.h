#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/text/tokenizer.h"

namespace residua {

struct PromptRequest {
  std::string text;
  /// `text` lists token ids. Always so for a model with no tokenizer.
  bool as_ids = false;
  bool start_token = true;
  /// The most positions, start token included; zero for no limit.
  Index limit = 0;
  /// Past the limit, keep the beginning rather than refuse.
  bool truncate = false;
};

struct Prompt {
  std::vector<TokenId> ids;
  std::vector<ByteRange> ranges;  ///< In the request's text; empty for the start token.
  bool has_start_token = false;
  Index cut = 0;  ///< Tokens left off the end.
};

/// What a model's token ids mean.
struct Vocabulary {
  Index size = 0;                              ///< Rows of the embedding.
  std::shared_ptr<const Tokenizer> tokenizer;  ///< Null if the model takes only ids.
  std::optional<TokenId> start_token;

  /// Throws if the text is empty or too long.
  Prompt encode(const PromptRequest& request) const;
  /// A token's bytes; its number, if it has none.
  std::string text_of(TokenId id) const;
  /// Every token that ordinary text can hold. Throws if there is none.
  std::vector<TokenId> ordinary_tokens() const;
};

}  // namespace residua
