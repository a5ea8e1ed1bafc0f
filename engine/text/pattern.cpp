#include "engine/text/pattern.h"

#include <array>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "engine/core/strings.h"

namespace residua {
namespace {

std::string message_of(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

// In `tokenizers` \s is Unicode's White_Space. PCRE2's also takes U+180E, so it is spelled out.
std::string with_unicode_spaces(std::string_view expression) {
  const std::string spaces = R"(\t-\r\x{85}\p{Z})";
  std::string out;
  bool in_class = false;
  for (std::size_t at = 0; at < expression.size(); ++at) {
    const char c = expression[at];
    if (c != '\\' || at + 1 == expression.size()) {
      in_class = c == '[' || (in_class && c != ']');
      out += c;
    } else if (expression[++at] == 's') {
      out += in_class ? spaces : "[" + spaces + "]";
    } else if (expression[at] == 'S' && !in_class) {
      out += "[^" + spaces + "]";
    } else {
      out += expression.substr(at - 1, 2);
    }
  }
  return out;
}

ByteRange range_of(std::size_t begin, std::size_t end) {
  return {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)};
}

}  // namespace

Pattern Pattern::literal(std::string text) {
  Pattern pattern;
  pattern.literal_ = std::move(text);
  return pattern;
}

Pattern Pattern::regex(std::string_view expression, const std::string& source) {
  const std::string spelled = with_unicode_spaces(expression);
  int error = 0;
  PCRE2_SIZE offset = 0;
  constexpr std::uint32_t kOptions =
      PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(spelled.data()), spelled.size(),
                                   kOptions, &error, &offset, nullptr);
  if (code == nullptr) {
    throw Error(source,
                "cannot use the pattern '" + excerpt(expression) + "': " + message_of(error),
                "Use the tokenizer that came with the model");
  }
  // Without a JIT, matching falls back to the interpreter.
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
  Pattern pattern;
  pattern.code_ = {code, pcre2_code_free};
  return pattern;
}

Pattern Pattern::read(JsonReader& step) {
  auto pattern = step.section("pattern");
  if (!pattern) throw step.invalid("pattern", "a String or a Regex");
  return pattern->find("Regex") != nullptr ? regex(pattern->text("Regex"), step.source())
                                           : literal(pattern->text("String"));
}

std::vector<ByteRange> Pattern::find_all(std::string_view text) const {
  std::vector<ByteRange> matches;
  if (!code_) {
    for (auto at = text.find(literal_); !literal_.empty() && at != text.npos;
         at = text.find(literal_, at + literal_.size())) {
      matches.push_back(range_of(at, at + literal_.size()));
    }
    return matches;
  }
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const auto match = [&](std::size_t from, std::uint32_t options) {
    // Checking the UTF-8 again at each match would take quadratic time.
    return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                       options | PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, data.get(), nullptr);
  };
  for (std::size_t from = 0; from < text.size(); from = matches.back().end) {
    int status = match(from, 0);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT) status = match(from, PCRE2_NO_JIT);
    if (status == PCRE2_ERROR_NOMATCH) break;
    if (status < 0) {
      throw Error("The tokenizer's pattern failed on this text: " + message_of(status),
                  "Split the text into shorter parts");
    }
    const PCRE2_SIZE* found = pcre2_get_ovector_pointer(data.get());
    if (found[0] < from || found[1] <= found[0]) break;
    matches.push_back(range_of(found[0], found[1]));
  }
  return matches;
}

PieceBuilder Pattern::replace(Piece piece, std::string_view replacement) const {
  PieceBuilder out;
  std::size_t copied = 0;
  for (const ByteRange match : find_all(piece.text)) {
    out.append(piece.slice(copied, match.begin));
    out.append(replacement, piece.slice(match.begin, match.end).origin());
    copied = match.end;
  }
  out.append(piece.slice(copied, piece.size()));
  return out;
}

}  // namespace residua
