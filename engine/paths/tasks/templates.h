#pragma once

#include "engine/paths/prompt_pairs.h"
#include "engine/paths/tasks/task_source.h"
#include "engine/paths/tasks/word_lists.h"

namespace residua {

/// Draws the rows of a source that has templates, taking the templates in turn. A slot whose name
/// begins with a capital letter is a named position. In an answer, `{above N}`, `{below N}` and
/// `{up to N}` stand for all such numbers that have as many digits as the slot N.
class TemplateRows {
 public:
  /// Throws for a slot that has no words, and for any other mistake in the source.
  TemplateRows(const TaskSource& source, const Vocabulary& vocabulary, std::uint64_t seed);

  PairText draw();

 private:
  /// Plain text, and then a slot unless it is the last piece.
  struct Piece {
    std::string text;
    std::string slot;
    std::string comparison;  // "above", "below" or "up to"
  };
  using Template = std::vector<Piece>;

  Template read_template(std::string_view text, bool is_answer) const;
  void read_changes(const std::string& text);
  static std::vector<std::string> answers_from(const std::vector<Template>& templates,
                                               const Filling& filling);

  WordLists words_;
  Random random_;
  std::vector<Template> prompts_;
  std::vector<Template> answers_;
  std::vector<Template> others_;
  std::map<std::string, std::string> changes_;  // to another slot, or to a word in quotes
  Index drawn_ = 0;
};

}  // namespace residua
