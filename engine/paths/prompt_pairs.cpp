#include "engine/paths/prompt_pairs.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/circuits/head_circuit.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr Index kShownBefore = 4;
constexpr Index kShownColumns = 14;

Index width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

PromptPair encode_pair(const Vocabulary& vocabulary, const PairText& text, PromptRequest how) try {
  const auto prompt = [&](const std::string& own) {
    how.text = own;
    return vocabulary.encode(how);
  };
  const auto token = [&](const std::string& own, bool is_id) {
    return own.empty() ? std::nullopt
                       : std::optional(single_token(vocabulary, own, is_id || how.as_ids));
  };
  return {prompt(text.clean), prompt(text.corrupt), token(text.answer, text.answer_is_id),
          token(text.versus, text.versus_is_id), text.origin};
} catch (const Error& error) {
  if (text.origin.empty()) throw;
  throw Error(text.origin, error.problem(), error.remedy());
}

std::string spacing_note(const Vocabulary& vocabulary, const std::vector<PromptPair>& pairs) {
  for (const PromptPair& pair : pairs) {
    for (const std::optional<TokenId> id : {pair.answer, pair.versus}) {
      const auto spaced = id && vocabulary.tokenizer
                              ? vocabulary.tokenizer->id_of(" " + vocabulary.text_of(*id))
                              : std::nullopt;
      if (spaced && std::ranges::count(pair.clean.ids, *spaced) > 0 &&
          std::ranges::count(pair.clean.ids, *id) == 0)
        return "Answers are read as written: '" + printable(vocabulary.text_of(*id)) +
               "' has no leading space, as it has in the prompt.";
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
