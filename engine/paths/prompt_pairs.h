#pragma once

#include "engine/core/files.h"
#include "engine/paths/position_list.h"
#include "engine/text/vocabulary.h"

namespace residua {

/// The continuations that count as right, or as wrong. Each is one token or several.
using AnswerSet = std::vector<std::vector<TokenId>>;

/// Where a named position is, before the prompts are split into tokens.
struct PositionMark {
  std::string name;
  std::optional<Index> position;  ///< Counted from the end if it is negative.
  /// With no `position`, it is the last token of these bytes of the clean prompt.
  ByteRange clean;
  std::optional<ByteRange> corrupt;  ///< If set, these bytes must be the same tokens' places.
};

/// A row of a task, as it is written.
struct PairText {
  std::string clean;
  std::string corrupt;
  std::vector<std::string> answer;
  std::vector<std::string> versus;
  std::string origin;  ///< "FILE, line 3", or "Row 3".
  bool answer_is_id = false;
  bool versus_is_id = false;
  std::string template_name;  ///< Means are taken among rows that have the same.
  std::vector<PositionMark> marks;
};

/// A prompt on which the model does something, and one like it on which it does not.
struct PromptPair {
  Prompt clean;
  Prompt corrupt;
  AnswerSet answer;
  AnswerSet versus;
  NamedPositions positions;  ///< END is among them.
  PairText text;

  Index length() const { return std::ssize(clean.ids); }
  /// Whether an answer, or one that it is set against, is several tokens.
  bool has_long_answer() const;
  /// Throws, naming the row, if its two prompts are the same.
  void require_difference() const;
  /// Throws, naming the row, unless it has them all.
  void require_positions(const PositionList& list) const;
  /// The same for one, which it returns.
  Index position(const std::string& name) const;
  /// An error that names the row.
  Error fault(const std::string& cause, const std::string& remedy) const;
};

/// One answer, or the several of a JSON list, as in ["13", "14"]. An empty text gives none.
std::vector<std::string> answers_in(const std::string& text);
/// The reverse.
std::string answers_text(const std::vector<std::string>& answers);

/// `how` gives all but the text. Throws for a named position that is not on whole tokens.
PromptPair encode_pair(const Vocabulary& vocabulary, const PairText& text, PromptRequest how);

/// A warning if answers look like words that have lost their leading space, or prompts have gained
/// a last one; else empty.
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
