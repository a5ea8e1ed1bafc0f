#include "engine/text/added_tokens.h"

#include <algorithm>

#include <utf8proc.h>

#include "engine/core/strings.h"

namespace residua {
namespace {

CodePoint last_code_point(std::string_view text) {
  std::size_t begin = text.size() - 1;
  while (begin > 0 && (text[begin] & 0xC0) == 0x80) --begin;
  return first_code_point(text.substr(begin));
}

utf8proc_category_t category_of(const CodePoint& point) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(point.value));
}

bool is_space(const CodePoint& point) {
  const auto category = category_of(point);
  return (point.value >= '\t' && point.value <= '\r') || point.value == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

// Letters, marks, decimal and letter numbers, and connectors.
bool is_word(const CodePoint& point) {
  const auto category = category_of(point);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL) ||
         category == UTF8PROC_CATEGORY_PC;
}

bool stands_alone(std::string_view text, std::size_t begin, std::size_t end) {
  return (begin == 0 || !is_word(last_code_point(text.substr(0, begin)))) &&
         (end == text.size() || !is_word(first_code_point(text.substr(end))));
}

}  // namespace

void AddedTokens::add(const std::string& content, Entry entry) {
  if (content.empty()) return;
  entries_[content] = entry;
  lengths_[static_cast<unsigned char>(content[0])].insert(content.size());
}

void AddedTokens::split(Piece piece, std::vector<Token>& out,
                        const std::function<void(Piece)>& on_text) const {
  const std::string_view text = piece.text;
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size();) {
    auto found = entries_.end();
    for (const std::size_t length : lengths_[static_cast<unsigned char>(text[at])]) {
      found = entries_.find(text.substr(at, length));
      if (found != entries_.end()) break;
    }
    if (found == entries_.end()) {
      ++at;
      continue;
    }
    const Entry& entry = found->second;
    std::size_t begin = at;
    at += found->first.size();
    if (entry.single_word && !stands_alone(text, begin, at)) continue;
    while (entry.lstrip && begin > done) {
      const CodePoint before = last_code_point(text.substr(0, begin));
      if (!is_space(before)) break;
      begin -= before.length;
    }
    while (entry.rstrip && at < text.size()) {
      const CodePoint after = first_code_point(text.substr(at));
      if (!is_space(after)) break;
      at += after.length;
    }
    if (begin > done) on_text(piece.slice(done, begin));
    out.push_back({entry.id, piece.slice(begin, at).origin()});
    done = at;
  }
  if (done < text.size()) on_text(piece.slice(done, text.size()));
}

}  // namespace residua
