#include "engine/paths/tasks/templates.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr std::size_t kMostComparedDigits = 3;
constexpr std::size_t kMostTemplateAnswers = 5000;

bool names_position(const std::string& slot) {
  return !slot.empty() && slot[0] >= 'A' && slot[0] <= 'Z';
}

std::vector<std::string> numbers_compared(const std::string& comparison, const std::string& word) {
  const std::optional<Index> number = parse_index(word);
  if (!number || word.size() > kMostComparedDigits)
    throw Error("{" + comparison + " …} needs a number of up to three digits, and has '" +
                    excerpt(word) + "'",
                "Give its slot a list such as 02..98");
  const Index first = comparison == "above" ? *number + 1 : 0;
  const Index end = comparison == "above"   ? std::lround(std::pow(10, word.size()))
                    : comparison == "below" ? *number
                                            : *number + 1;
  if (first == end)
    throw Error(fmt::format("The set of answers {} {} is empty", comparison, word),
                "Take " + word + " out of its word list");
  std::vector<std::string> numbers;
  for (Index i = first; i < end; ++i) numbers.push_back(fmt::format("{:0{}}", i, word.size()));
  return numbers;
}

// Adds the word, and returns where it stands.
ByteRange append_word(std::string& text, const std::string& word) {
  const auto begin = static_cast<std::uint32_t>(text.size());
  text += word;
  return {begin, static_cast<std::uint32_t>(text.size())};
}

}  // namespace

TemplateRows::TemplateRows(const TaskSource& source, const Vocabulary& vocabulary,
                           std::uint64_t seed)
    : words_(source.words, vocabulary), random_(seed) {
  for (const std::string& text : source.templates) {
    if (!trimmed(text).empty()) prompts_.push_back(read_template(text, false));
  }
  if (prompts_.empty())
    throw Error("The template is empty", "Write a prompt with slots, as in {IO}");
  for (const std::string& text : answers_in(source.answer))
    answers_.push_back(read_template(text, true));
  for (const std::string& text : answers_in(source.versus))
    others_.push_back(read_template(text, true));
  read_changes(source.change);
  if (source.fit) words_.fit_to(vocabulary);
}

TemplateRows::Template TemplateRows::read_template(std::string_view text, bool is_answer) const {
  Template pieces(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_brace = text[at] == '{' || text[at] == '}';
    if (!is_brace || (at + 1 < text.size() && text[at + 1] == text[at])) {
      pieces.back().text += text[at];
      at += is_brace ? 1 : 0;
      continue;
    }
    const std::size_t close = text.find('}', at);
    if (close == text.npos || close == at)
      throw Error("'" + excerpt(text) + "' has a brace without its partner",
                  "Write a slot as {name}, and a plain brace twice");
    std::string slot(trimmed(text.substr(at + 1, close - at - 1)));
    for (const std::string comparison : {"above", "below", "up to"}) {
      if (!is_answer || !slot.starts_with(comparison + " ")) continue;
      pieces.back().comparison = comparison;
      slot = std::string(trimmed(slot.substr(comparison.size())));
    }
    words_.require_slot(slot);
    if (!is_answer && names_position(slot) && std::ranges::count(pieces, slot, &Piece::slot) > 0)
      throw Error(
          "The named position " + slot + " is twice in '" + excerpt(text) + "'",
          fmt::format(
              "Give the second its own name, and add a line such as {0}2 = {0} to the word lists",
              slot));
    pieces.back().slot = slot;
    pieces.emplace_back();
    at = close;
  }
  return pieces;
}

void TemplateRows::read_changes(const std::string& text) {
  const std::string example = R"(Name the slots that differ there, as in S2 = IO, year = "01")";
  for (const std::string& change : split_list(text)) {
    const std::vector<std::string> sides = split_list(change, "=");
    if (sides.size() != 2)
      throw Error("'" + excerpt(change) + "' is not a change for the corrupt prompt", example);
    words_.require_slot(sides[0]);
    if (!is_in_quotes(sides[1]) && !words_.has_slot(sides[1]))
      throw Error("The corrupt prompt takes '" + excerpt(sides[1]) + "', which is not a slot",
                  "Give it a word list, or if it is the word itself, put it in double quotes");
    const auto has_slot = [&](const Template& each) {
      return std::ranges::count(each, sides[0], &Piece::slot) > 0;
    };
    if (std::ranges::none_of(prompts_, has_slot))
      throw Error("The corrupt prompt changes " + sides[0] + ", which is in no template", example);
    changes_[sides[0]] = sides[1];
  }
  if (changes_.empty())
    throw Error("Nothing is changed for the corrupt prompt (--change)", example);
}

std::vector<std::string> TemplateRows::answers_from(const std::vector<Template>& templates,
                                                    const Filling& filling) {
  std::vector<std::string> all;
  for (const Template& each : templates) {
    std::vector<std::string> texts{""};
    for (const Piece& piece : each) {
      const std::string word = piece.slot.empty() ? "" : filling.at(piece.slot);
      const std::vector<std::string> words =
          piece.comparison.empty() ? std::vector{word} : numbers_compared(piece.comparison, word);
      if (all.size() + texts.size() * words.size() > kMostTemplateAnswers)
        throw Error("A row would have more than " + counted(kMostTemplateAnswers, "answer"),
                    "Use a smaller set");
      for (const std::string& start : std::exchange(texts, {})) {
        for (const std::string& end : words)
          texts.push_back(fmt::format("{}{}{}", start, piece.text, end));
      }
    }
    all.insert(all.end(), texts.begin(), texts.end());
  }
  return all;
}

PairText TemplateRows::draw() {
  const Index number = drawn_++ % std::ssize(prompts_);
  const Filling clean = words_.draw(random_);
  Filling corrupt = clean;
  for (const auto& [slot, to] : changes_)
    corrupt[slot] = is_in_quotes(to) ? to.substr(1, to.size() - 2) : clean.at(to);
  PairText row{.answer = answers_from(answers_, clean),
               .versus = answers_from(others_, clean),
               .template_name = std::to_string(number + 1)};
  for (const Piece& piece : prompts_[number]) {
    row.clean += piece.text;
    row.corrupt += piece.text;
    if (piece.slot.empty()) continue;
    const PositionMark mark{piece.slot,
                            {},
                            append_word(row.clean, clean.at(piece.slot)),
                            append_word(row.corrupt, corrupt.at(piece.slot))};
    if (names_position(piece.slot)) row.marks.push_back(mark);
  }
  return row;
}

}  // namespace residua
