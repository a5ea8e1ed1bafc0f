#include "engine/paths/prompt_pairs.h"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/circuits/head_circuit.h"
#include "engine/core/json.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr Index kShownBefore = 4;
constexpr Index kShownColumns = 14;

Index width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

// As it follows the clean prompt. A text that is a token of the vocabulary is that token.
std::vector<TokenId> encode_answer(const Vocabulary& vocabulary, const PromptPair& pair,
                                   const std::string& answer, const PromptRequest& how) {
  if (answer.empty()) throw Error("An answer is empty", "Give it some text, or leave it out");
  const bool is_text = !how.as_ids && vocabulary.tokenizer;
  if (is_text && vocabulary.id_of(answer)) return {single_token(vocabulary, answer)};
  if (answer == "[]") throw Error("The set of answers is empty", "List at least one answer");
  if (is_text) {
    const std::vector<TokenId>& prompt = pair.clean.ids;
    const std::vector<TokenId> whole =
        vocabulary.encode({.text = pair.text.clean + answer, .start_token = how.start_token}).ids;
    const auto [in_prompt, rest] = std::ranges::mismatch(prompt, whole);
    if (in_prompt == prompt.end() && rest != whole.end()) return {rest, whole.end()};
  }
  std::vector<TokenId> ids =
      vocabulary.encode({.text = answer, .as_ids = how.as_ids, .start_token = false}).ids;
  // SentencePiece puts a space before a text that stands alone.
  if (is_text && ids.size() > 1 && !answer.starts_with(' ') && vocabulary.text_of(ids[0]) == " ")
    ids.erase(ids.begin());
  return ids;
}

// The first and the last of the tokens that hold these bytes, and nothing else but white space.
std::pair<Index, Index> tokens_holding(const Prompt& prompt, std::string_view text, ByteRange bytes,
                                       const std::string& name) {
  std::vector<Index> inside;
  for (Index i = 0; i < std::ssize(prompt.ranges); ++i) {
    if (prompt.ranges[i].begin < bytes.end && prompt.ranges[i].end > bytes.begin)
      inside.push_back(i);
  }
  const auto between = [&](std::size_t begin, std::size_t end) {
    return trimmed(text.substr(begin, end - begin));
  };
  const std::string_view own = between(bytes.begin, bytes.end);
  if (!inside.empty() &&
      between(prompt.ranges[inside.front()].begin, prompt.ranges[inside.back()].end) == own)
    return {inside.front(), inside.back()};
  throw Error(
      fmt::format("{} ('{}') shares a token with the text beside it", excerpt(name), excerpt(own)),
      "Choose a word that the tokenizer keeps apart");
}

Index position_marked(const PromptPair& pair, const PositionMark& mark) {
  if (mark.position) {
    const Index position = *mark.position + (*mark.position < 0 ? pair.length() : 0);
    if (position >= 0 && position < pair.length()) return position;
    throw Error(fmt::format("{} is position {}, which the prompt does not have", excerpt(mark.name),
                            *mark.position),
                fmt::format("Its positions run from 0 to {}", pair.length() - 1));
  }
  const auto tokens = tokens_holding(pair.clean, pair.text.clean, mark.clean, mark.name);
  // Prompts of different lengths get an error of their own, which shows both.
  if (mark.corrupt && pair.clean.ids.size() == pair.corrupt.ids.size() &&
      tokens != tokens_holding(pair.corrupt, pair.text.corrupt, *mark.corrupt, mark.name))
    throw Error(excerpt(mark.name) + " is at other positions in the corrupt prompt",
                "Choose words that split into as many tokens");
  return tokens.second;
}

}  // namespace

bool PromptPair::has_long_answer() const {
  const auto is_long = [](const std::vector<TokenId>& ids) { return ids.size() > 1; };
  return std::ranges::any_of(answer, is_long) || std::ranges::any_of(versus, is_long);
}

Index PromptPair::position(const std::string& name) const try {
  return position_named(name, positions, length());
} catch (const Error& error) {
  throw fault(error.problem(), error.remedy());
}

void PromptPair::require_difference() const {
  if (clean.ids != corrupt.ids) return;
  throw fault("The clean and corrupt prompts are the same, so their metrics are equal",
              "Change the tokens that the answer depends on");
}

void PromptPair::require_positions(const PositionList& list) const {
  if (!list.numbers.empty()) position(std::to_string(list.numbers.back()));
  for (const std::string& name : list.names) position(name);
}

Error PromptPair::fault(const std::string& cause, const std::string& remedy) const {
  return text.origin.empty() ? Error(cause, remedy) : Error(text.origin, cause, remedy);
}

std::vector<std::string> answers_in(const std::string& text) {
  if (text.empty()) return {};
  // A bracket and a quote alone may well be a token.
  const bool looks_like_list =
      text.size() > 4 && (text[0] == '[' || text[0] == '(') && (text[1] == '"' || text[1] == '\'');
  if (!looks_like_list) return {text};
  const Json list = Json::parse(text, nullptr, false);
  if (list.is_array() && std::all_of(list.begin(), list.end(), std::mem_fn(&Json::is_string)))
    return list;
  throw Error("'" + excerpt(text) + "' is not a list of answers in JSON",
              R"(Write it with square brackets and double quotes, as in ["13", "14"])");
}

std::string answers_text(const std::vector<std::string>& answers) {
  return answers.size() > 1 ? to_text(Json(answers)) : join(answers, "");
}

PromptPair encode_pair(const Vocabulary& vocabulary, const PairText& text, PromptRequest how) try {
  const auto prompt = [&](const std::string& own) {
    how.text = own;
    return vocabulary.encode(how);
  };
  PromptPair pair{.clean = prompt(text.clean), .corrupt = prompt(text.corrupt), .text = text};
  const auto answers = [&](const std::vector<std::string>& texts, bool are_ids) {
    AnswerSet set;
    for (const std::string& each : texts) {
      const std::vector<TokenId> ids =
          encode_answer(vocabulary, pair, each,
                        {.as_ids = are_ids || how.as_ids, .start_token = how.start_token});
      if (std::ranges::count(set, ids) == 0) set.push_back(ids);
    }
    // Whatever begins with one answer is right already, so a longer one would be counted twice.
    std::erase_if(set, [all = set](const std::vector<TokenId>& longer) {
      return longer.size() > 1 && std::ranges::any_of(all, [&](const std::vector<TokenId>& other) {
               return other.size() < longer.size() &&
                      std::equal(other.begin(), other.end(), longer.begin());
             });
    });
    return set;
  };
  pair.answer = answers(text.answer, text.answer_is_id);
  pair.versus = answers(text.versus, text.versus_is_id);
  for (const PositionMark& mark : text.marks)
    pair.positions.push_back({mark.name, position_marked(pair, mark)});
  const auto is_end = [](const NamedPosition& each) { return ascii_lower(each.name) == "end"; };
  const auto end = std::ranges::find_if(pair.positions, is_end);
  if (end != pair.positions.end() && end->position != pair.length() - 1)
    throw Error("END is not the prompt's last position, where the answer is read",
                "End the prompt there, or give that position another name");
  std::erase_if(pair.positions, is_end);
  pair.positions.push_back({kEndPosition, pair.length() - 1});
  return pair;
} catch (const Error& error) {
  if (text.origin.empty()) throw;
  throw Error(text.origin, error.problem(), error.remedy());
}

std::string spacing_note(const Vocabulary& vocabulary, const std::vector<PromptPair>& pairs) {
  for (const PromptPair& pair : pairs) {
    for (const std::vector<std::string>* texts : {&pair.text.answer, &pair.text.versus}) {
      if (texts->empty() || !vocabulary.tokenizer || pair.text.clean.empty()) continue;
      const std::string& answer = texts->front();
      const char last = pair.text.clean.back();
      if (answer == "[]") return "The answer '[]' is read as that token, and not as an empty set.";
      if (last == ' ' && answer.starts_with(' '))
        return "Prompts are read as written: one ends in a space, and its answer begins with "
               "another.";
      const std::optional<TokenId> spaced = vocabulary.id_of(" " + answer);
      if (!spaced) continue;
      const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
      const std::string start =
          "Answers are read as written: '" + printable(answer) + "' has no leading space, ";
      if (std::ranges::count(pair.clean.ids, *spaced) > 0 &&
          std::ranges::count(pair.clean.ids, vocabulary.id_of(answer)) == 0)
        return start + "as it has in the prompt.";
      if (is_letter(last) && is_letter(answer.front()))
        return start + "so it continues the prompt's last word.";
    }
  }
  return {};
}

std::vector<AlignedTokens> align(const Prompt& first, const Prompt& second) {
  const std::vector<TokenId>& a = first.ids;
  const std::vector<TokenId>& b = second.ids;
  const Index longer = std::max(std::ssize(a), std::ssize(b));
  const Index shorter = std::min(std::ssize(a), std::ssize(b));
  const Index head = std::ranges::mismatch(a, b).in1 - a.begin();
  Index tail = 0;
  while (head + tail < shorter && a.rbegin()[tail] == b.rbegin()[tail]) ++tail;
  std::vector<AlignedTokens> columns(longer);
  for (Index i = 0; i < longer; ++i) {
    const auto position = [&](Index size) -> std::optional<Index> {
      if (i >= longer - tail) return i - (longer - size);
      return i < size - tail ? std::optional(i) : std::nullopt;
    };
    AlignedTokens& column = columns[i];
    column = {position(std::ssize(a)), position(std::ssize(b))};
    column.differs = !column.first || !column.second || a[*column.first] != b[*column.second];
  }
  return columns;
}

void require_equal_length(const Vocabulary& vocabulary, const Prompt& first, const Prompt& second,
                          const std::string& first_name, const std::string& second_name,
                          const std::string& origin) {
  if (first.ids.size() == second.ids.size()) return;
  const std::vector<AlignedTokens> columns = align(first, second);
  const Index differs = std::ranges::find_if(columns, &AlignedTokens::differs) - columns.begin();
  const Index begin = std::max<Index>(differs - kShownBefore, 0);
  const Index end = std::min(begin + kShownColumns, std::ssize(columns));
  std::array<std::string, 3> lines;
  const auto add = [&](const std::string& top, const std::string& bottom, char mark) {
    const Index width = std::max(width_of(top), width_of(bottom));
    lines[0] += top + std::string(width - width_of(top) + 1, ' ');
    lines[1] += bottom + std::string(width - width_of(bottom) + 1, ' ');
    lines[2] += std::string(width, mark) + ' ';
  };
  const auto label = [&](const Prompt& prompt, std::optional<Index> position) {
    return position ? token_label(vocabulary.text_of(prompt.ids[*position])) : "";
  };
  add("  " + first_name + ":", "  " + second_name + ":", ' ');
  if (begin > 0) add("…", "…", ' ');
  for (const AlignedTokens& column : std::span(columns).subspan(begin, end - begin))
    add(label(first, column.first), label(second, column.second), column.differs ? '^' : ' ');
  if (end < std::ssize(columns)) add("…", "…", ' ');
  throw Error(fmt::format("{}'{}' has {} and '{}' has {}, so their positions do not match",
                          origin.empty() ? "" : origin + ": ", first_name,
                          counted(std::ssize(first.ids), "token"), second_name, second.ids.size()),
              "Choose words that split into as many tokens")
      .with_detail(join({lines.begin(), lines.end()}, "\n"));
}

}  // namespace residua
