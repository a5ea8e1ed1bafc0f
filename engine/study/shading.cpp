#include "engine/study/shading.h"

#include "engine/core/strings.h"

namespace residua::study {
namespace {

// In whole words, a context is measured so that it is about as long as it would be in tokens.
constexpr double kWordsPerToken = 0.8;

// Scripts that put no space between words are shaded by the character.
bool is_in_a_word(char32_t c) {
  const bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
  return is_letter || (c >= '0' && c <= '9') || (c >= 0xC0 && c < 0xE00) ||
         (c >= 0x1E00 && c < 0x2000) || (c >= 0xAC00 && c < 0xD7B0);
}

bool starts_a_word(char32_t before, char32_t c) {
  if (c == ' ' || c == '\n') return true;
  return before != ' ' && !(is_in_a_word(before) && is_in_a_word(c));
}

// Runs with no shade are joined, but never across the mark or the ends of the short view.
Passage joined(const std::vector<Span>& units, Index marked, Index first, Index last,
               bool expandable) {
  Passage passage;
  const Index end = expandable ? std::ssize(units) - 1 : last;
  for (Index i = expandable ? 0 : first; i <= end; ++i) {
    const bool apart = i == first || i == marked || i == marked + 1 || i == last + 1;
    if (apart || passage.spans.empty() || units[i].shade > 0 || passage.spans.back().shade > 0)
      passage.spans.push_back({{}, units[i].shade});
    passage.spans.back().text += units[i].text;
    const Index at = std::ssize(passage.spans) - 1;
    if (i == first) passage.first = at;
    if (i == marked) passage.marked = at;
    if (i == last) passage.last = at;
  }
  return passage;
}

}  // namespace

Passage Shader::shaded(const Snippet& snippet, float max, bool expandable) const {
  std::vector<int> shades(snippet.ids.size());
  for (Index i = 0; i < std::ssize(shades); ++i) {
    if (const float share = snippet.at(i) / max; share > 0)
      shades[i] = static_cast<int>(std::lround(std::min(share, 1.0F) * kFullShade));
  }
  shades[snippet.marked] = std::max(shades[snippet.marked], 1);
  if (plan_.shading == Shading::Peak) {
    std::ranges::fill(shades, 0);
    shades[snippet.marked] = kFullShade;
  }
  // How much text a window holds would tell one tokenizer from another.
  return passage_of(snippet, shades, expandable && !plan_.whole_words);
}

Passage Shader::plain(const Snippet& snippet) const {
  return passage_of(snippet, std::vector<int>(snippet.ids.size()), false);
}

Passage Shader::passage_of(const Snippet& snippet, const std::vector<int>& shades,
                           bool expandable) const {
  std::string bytes;
  std::vector<Index> token_at;
  // The index keeps no activations further on, and text with none would look silent.
  const Index end = std::min(std::ssize(snippet.ids), snippet.marked + 17);
  const Index start = index_.info().provenance.start_token && snippet.marked > 0 ? 1 : 0;
  for (Index i = std::max(start, snippet.marked - 127); i < end; ++i) {
    if (!index_.info().has_tokenizer) bytes += ' ';
    bytes += index_.token_texts()[snippet.ids[i]];
    token_at.resize(bytes.size(), i);
  }

  std::vector<Span> units;
  std::vector<Index> first_tokens;
  std::optional<Index> marked;
  char32_t before = 0;
  for (std::size_t at = 0; at < bytes.size();) {
    const CodePoint point = first_code_point(std::string_view(bytes).substr(at));
    // A window may begin or end in the middle of a character.
    if (!point.valid && token_at[at] != snippet.marked &&
        (units.empty() || at + 3 >= bytes.size())) {
      ++at;
      continue;
    }
    if (units.empty() || (plan_.whole_words ? starts_a_word(before, point.value)
                                            : token_at[at] != token_at[at - 1])) {
      units.emplace_back();
      first_tokens.push_back(token_at[at]);
    }
    units.back().text += point.valid ? bytes.substr(at, point.length) : "\uFFFD";
    for (int i = 0; i < point.length; ++i, ++at) {
      units.back().shade = std::max(units.back().shade, shades[token_at[at]]);
      if (token_at[at] == snippet.marked && !marked) marked = std::ssize(units) - 1;
    }
    before = point.value;
  }
  if (units.empty()) return {{{"\uFFFD"}}};

  const Index mark = marked.value_or(std::ssize(units) - 1);
  const auto in_view = [&](Index unit) {
    const double away = plan_.whole_words
                            ? static_cast<double>(unit - mark) / kWordsPerToken
                            : static_cast<double>(first_tokens[unit] - snippet.marked);
    return away >= static_cast<double>(-plan_.tokens_before) &&
           away <= static_cast<double>(plan_.tokens_after);
  };
  Index first = mark;
  Index last = mark;
  while (first > 0 && in_view(first - 1)) --first;
  while (last + 1 < std::ssize(units) && in_view(last + 1)) ++last;
  return joined(units, mark, first, last, expandable);
}

}  // namespace residua::study
