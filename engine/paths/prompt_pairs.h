#pragma once

#include "engine/core/files.h"
#include "engine/text/vocabulary.h"

namespace residua {

/// A prompt on which the model does something, and one like it on which it does not.
struct PromptPair {
  Prompt clean;
  Prompt corrupt;
  std::optional<TokenId> answer;
  std::optional<TokenId> versus;
  std::string origin;  ///< "FILE, line 3", if it is from a file.
};

/// The same, as it is written. Empty answers are left out.
struct PairText {
  std::string clean;
  std::string corrupt;
  std::string answer;
  std::string versus;
  std::string origin;
  bool answer_is_id = false;
  bool versus_is_id = false;
};

/// `how` gives all but the text. Throws for an answer of several tokens, showing its split.
PromptPair encode_pair(const Vocabulary& vocabulary, const PairText& text, PromptRequest how);

/// A warning if answers look like words that have lost their leading space; else empty.
std::string spacing_note(const Vocabulary& vocabulary, const std::vector<PromptPair>& pairs);

/// A column of two prompts side by side. Where one is shorter, it has no position.
struct AlignedTokens {
  std::optional<Index> first;
  std::optional<Index> second;
  bool differs = false;
};

/// Prompts of one length align by position. Otherwise the tokens that they share at each end do.
std::vector<AlignedTokens> align(const Prompt& first, const Prompt& second);

/// Throws, with the two side by side and the mismatch marked.
void require_equal_length(const Vocabulary& vocabulary, const Prompt& first, const Prompt& second,
                          const std::string& first_name, const std::string& second_name,
                          const std::string& origin = {});

}  // namespace residua
