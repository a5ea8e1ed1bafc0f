#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/error.h"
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
  std::vector<ByteRange> ranges;  ///< In the request's text; empty for a prepended start token.
  bool has_start_token = false;
  Index cut = 0;  ///< Tokens left off the end.
};

/// What a model's token ids mean.
struct Vocabulary {
  Index size = 0;                              ///< Rows of the embedding.
  std::shared_ptr<const Tokenizer> tokenizer;  ///< Null if the model takes only ids.
  std::optional<TokenId> start_token;
  /// In place of `start_token`, for a model that was saved to have none prepended.
  std::optional<TokenId> unused_start_token;
  /// Why the model has no tokenizer, if it came with one.
  std::shared_ptr<const Error> tokenizer_fault;

  /// What stands between documents in a corpus.
  std::optional<TokenId> separator() const {
    return start_token ? start_token : unused_start_token;
  }
  /// The token with these bytes, if the model has it.
  std::optional<TokenId> id_of(std::string_view bytes) const;

  /// A text that begins with the start token does not get a second; ids are taken as they are.
  /// Throws if the text is empty or too long, or holds a token that the model lacks.
  Prompt encode(const PromptRequest& request) const;
  /// A token's bytes; its number, if it has none.
  std::string text_of(TokenId id) const;
  /// Every token that ordinary text can hold. Throws if there is none.
  std::vector<TokenId> ordinary_tokens() const;
};

}  // namespace residua
