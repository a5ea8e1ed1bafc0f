#include "engine/paths/tasks/word_lists.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/paths/position_list.h"

namespace residua {
namespace {

constexpr Index kLongestRange = 10'000;
// A vocabulary with fewer words of one token than this is spelled letter by letter.
constexpr std::size_t kFewestTokenWords = 24;

// Without their leading spaces. For a model with no tokenizer, its ids.
std::vector<std::string> token_words(const Vocabulary& vocabulary) {
  const auto is_word = [](std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= 'a' && c <= 'z'; });
  };
  std::vector<std::string> spaced;
  std::vector<std::string> bare;
  for (const TokenId id : vocabulary.ordinary_tokens()) {
    const std::string text = vocabulary.text_of(id);
    if (!vocabulary.tokenizer || is_word(text)) bare.push_back(text);
    if (text.starts_with(' ') && is_word(text.substr(1))) spaced.push_back(text.substr(1));
  }
  return spaced.size() >= kFewestTokenWords ? spaced : bare;
}

// Empty unless the text is like "02..98".
std::vector<std::string> numbers_in_range(const std::string& text) {
  const std::size_t dots = text.find("..");
  if (dots == text.npos) return {};
  const std::optional<Index> first = parse_index(text.substr(0, dots));
  const std::optional<Index> last = parse_index(text.substr(dots + 2));
  if (!first || !last) return {};
  if (*last < *first || *last - *first >= kLongestRange)
    throw Error(
        "'" + excerpt(text) + "' is not a range of up to " + counted(kLongestRange, "number"),
        "Write the smaller number first, as in 02..98");
  std::vector<std::string> numbers;
  for (Index i = 0; i <= *last - *first; ++i)
    numbers.push_back(fmt::format("{:0{}}", *first + i, dots));
  return numbers;
}

}  // namespace

bool is_in_quotes(const std::string& text) {
  return text.size() > 2 && text.starts_with('"') && text.ends_with('"');
}

WordLists::WordLists(const std::vector<std::string>& lines, const Vocabulary& vocabulary) {
  for (const std::string_view line : lines) {
    if (trimmed(line).empty()) continue;
    const std::size_t sign = line.find_first_of(":=");
    if (sign == line.npos)
      throw Error("'" + excerpt(line) + "' is not a word list",
                  "Write the slots and then their words, as in IO, S1: Mary, John, Tom");
    if (line[sign] == ':') {
      lists_.push_back(read_list(line.substr(0, sign), line.substr(sign + 1), vocabulary));
      continue;
    }
    const auto& [copy, original] =
        copies_.emplace_back(trimmed(line.substr(0, sign)), trimmed(line.substr(sign + 1)));
    require_slot(original);
    declare(copy);
  }
}

void WordLists::declare(const std::string& name) {
  if (!is_plain_name(name))
    throw Error("'" + excerpt(name) + "' cannot name a slot",
                "Use letters, digits and underscores, and begin with a letter");
  if (!slots_.insert(name).second)
    throw Error("The slot " + excerpt(name) + " has two word lists", "Remove one of them");
}

WordLists::List WordLists::read_list(std::string_view slots, std::string_view entries,
                                     const Vocabulary& vocabulary) {
  List list;
  for (const std::string& slot : split_list(slots)) list.slots.push_back(split_list(slot, "/"));
  const std::size_t width = list.slots.empty() ? 0 : list.slots.front().size();
  if (width == 0)
    throw Error("A word list names no slot", "Begin it with one, as in place: park, shop");
  const auto require_width = [&](const Parts& parts) {
    if (parts.size() == width) return;
    throw Error("'" + excerpt(join(parts, "/")) + "' does not have the " +
                    counted(static_cast<Index>(width), "part") + " of " +
                    excerpt(join(list.slots.front(), "/")),
                "Give each as many parts, with / between them");
  };
  for (const Parts& slot : list.slots) {
    require_width(slot);
    for (const std::string& name : slot) declare(name);
  }
  if (trimmed(entries).starts_with('[') && trimmed(entries).ends_with(']'))
    throw Error("The list for " + excerpt(trimmed(slots)) + " is in brackets",
                "Write only its words, with commas between them");
  for (std::string entry : split_list(entries)) {
    if (is_in_quotes(entry)) entry = entry.substr(1, entry.size() - 2);
    const Parts made = entry == "*" ? token_words(vocabulary) : numbers_in_range(entry);
    for (const std::string& word : made) list.entries.push_back({word});
    if (made.empty() && entry != "*")
      list.entries.push_back(width > 1 ? split_list(entry, "/") : Parts{entry});
    list.is_written_out = list.is_written_out && made.empty();
  }
  std::ranges::for_each(list.entries, require_width);
  std::set<Parts> seen;
  std::erase_if(list.entries, [&](const Parts& entry) { return !seen.insert(entry).second; });
  if (list.entries.size() >= list.slots.size()) return list;
  throw Error(fmt::format("The list for {} has {} for {}", excerpt(trimmed(slots)),
                          counted(std::ssize(list.entries), "different word"),
                          counted(std::ssize(list.slots), "slot")),
              "Add words: slots that share a list get different ones");
}

void WordLists::require_slot(const std::string& name) const {
  if (slots_.contains(name)) return;
  throw Error("The slot '" + excerpt(name) + "' has no word list",
              slots_.empty()
                  ? "Add one, as in place: park, shop"
                  : "Add one. These have one: " + quoted_list({slots_.begin(), slots_.end()}));
}

void WordLists::fit_to(const Vocabulary& vocabulary) {
  for (List& list : lists_) {
    if (!list.is_written_out || !vocabulary.tokenizer) continue;
    const auto tokens_in = [&](const Parts& entry) {
      return vocabulary.tokenizer->encode(" " + join(entry, " ")).size();
    };
    std::vector<std::size_t> counts(list.entries.size());
    std::ranges::transform(list.entries, counts.begin(), tokens_in);
    std::ranges::sort(counts);
    const std::size_t enough = std::max(2 * list.slots.size(), counts.size() / 3);
    const std::size_t most = counts[std::min(enough, counts.size()) - 1];
    std::erase_if(list.entries, [&](const Parts& entry) { return tokens_in(entry) > most; });
  }
}

Filling WordLists::draw(Random& random) const {
  Filling filling;
  for (const List& list : lists_) {
    std::set<Index> taken;
    for (const Parts& slot : list.slots) {
      Index entry = random.below(std::ssize(list.entries));
      while (!taken.insert(entry).second) entry = random.below(std::ssize(list.entries));
      for (std::size_t part = 0; part < slot.size(); ++part)
        filling[slot[part]] = list.entries[entry][part];
    }
  }
  for (const auto& [copy, original] : copies_) filling[copy] = filling.at(original);
  return filling;
}

}  // namespace residua
