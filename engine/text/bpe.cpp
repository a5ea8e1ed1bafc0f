#include "engine/text/bpe.h"

#include <algorithm>
#include <bit>
#include <queue>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"

namespace residua {
namespace {

constexpr const char* kUseOriginal = "Use the tokenizer files that came with the model";

// GPT-2's alphabet: printable bytes stand for themselves, and the others take U+0100 onward.
struct ByteAlphabet {
  std::array<std::string, 256> letters;
  std::array<int, 324> bytes{};

  ByteAlphabet() {
    bytes.fill(-1);
    char32_t next = 0x100;
    for (int byte = 0; byte < 256; ++byte) {
      const bool visible = (byte >= 0x21 && byte <= 0x7E) || (byte >= 0xA1 && byte != 0xAD);
      const char32_t letter = visible ? byte : next++;
      letters[byte] = to_utf8(letter);
      bytes[letter] = byte;
    }
  }

  std::string spell(std::string_view text) const {
    std::string out;
    for (const char byte : text) out += letters[static_cast<unsigned char>(byte)];
    return out;
  }

  std::string read(const std::string& token) const {
    std::string out;
    for (std::string_view rest = token; !rest.empty();) {
      const CodePoint point = first_code_point(rest);
      if (point.value >= bytes.size() || bytes[point.value] < 0) return token;
      out += static_cast<char>(bytes[point.value]);
      rest.remove_prefix(point.length);
    }
    return out;
  }
};

const ByteAlphabet& alphabet() {
  static const ByteAlphabet instance;
  return instance;
}

// Different for every pair, and with low bits that depend on both, since the map uses only those.
std::uint64_t pair_key(TokenId left, TokenId right) {
  const std::uint64_t both =
      static_cast<std::uint64_t>(left) << 32 | static_cast<std::uint32_t>(right);
  return std::rotr(both * 0x9E3779B97F4A7C15, 36);
}

std::optional<std::pair<std::string, std::string>> parts_of(const Json& merge) {
  if (merge.is_array() && merge.size() == 2 && merge[0].is_string() && merge[1].is_string()) {
    return {{merge[0].get<std::string>(), merge[1].get<std::string>()}};
  }
  if (!merge.is_string()) return std::nullopt;
  const auto& line = merge.get_ref<const std::string&>();
  const auto space = line.find(' ');
  if (space == line.npos || space != line.rfind(' ')) return std::nullopt;
  return {{line.substr(0, space), line.substr(space + 1)}};
}

}  // namespace

Bpe::Bpe(JsonReader model, bool byte_level)
    : byte_level_(byte_level),
      ignore_merges_(model.flag("ignore_merges", false)),
      fuse_unknown_(model.flag("fuse_unk", false)) {
  if (model.text("type", "BPE") != "BPE") throw model.unsupported("type", "BPE tokenizers");
  for (const char* affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!model.text(affix, "").empty()) throw model.unsupported(affix);
  }
  model.require_off({"dropout"});
  read_vocabulary(model);
  read_merges(model);
  unknown_ = find(model.text("unk_token", ""));
  const bool fallback = model.flag("byte_fallback", false);
  for (int byte = 0; byte < 256; ++byte) {
    if (byte_level) byte_ids_[byte] = find(alphabet().letters[byte]);
    if (fallback && !byte_level) byte_ids_[byte] = find(fmt::format("<0x{:02X}>", byte));
  }
}

void Bpe::read_vocabulary(JsonReader& model) {
  const Json& vocabulary = model.at("vocab");
  if (!vocabulary.is_object() || vocabulary.empty()) {
    throw model.invalid("vocab", "a map from tokens to ids");
  }
  ids_.reserve(vocabulary.size());
  for (auto entry = vocabulary.begin(); entry != vocabulary.end(); ++entry) {
    if (!entry->is_number_unsigned() || entry->get<std::uint64_t>() >= kMaxVocabulary) {
      throw Error(
          model.source(),
          fmt::format("the token '{}' has the id {}, not a whole number below {}",
                      excerpt(entry.key()), excerpt(to_text(*entry)), grouped(kMaxVocabulary)),
          kUseOriginal);
    }
    ids_.emplace(entry.key(), entry->get<TokenId>());
  }
}

void Bpe::read_merges(JsonReader& model) {
  const Json& merges = model.at("merges");
  if (!merges.is_array()) throw model.invalid("merges", "a list");
  merges_.reserve(merges.size());
  std::int32_t rank = 0;
  for (const Json& merge : merges) {
    const auto fail = [&](const char* why) {
      return Error(model.source(),
                   fmt::format("merge {}, {}, {}", rank + 1, excerpt(to_text(merge)), why),
                   kUseOriginal);
    };
    const auto parts = parts_of(merge);
    if (!parts) throw fail("is not a pair of tokens");
    const auto left = find(parts->first);
    const auto right = find(parts->second);
    const auto joined = find(parts->first + parts->second);
    if (!left || !right || !joined) throw fail("needs a token that is not in the vocabulary");
    merges_[pair_key(*left, *right)] = {rank++, *joined};
  }
}

std::optional<TokenId> Bpe::find(const std::string& token) const {
  const auto found = ids_.find(token);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

const Bpe::Merge* Bpe::find_merge(TokenId left, TokenId right) const {
  const auto found = merges_.find(pair_key(left, right));
  return found == merges_.end() ? nullptr : &found->second;
}

void Bpe::encode(Piece word, std::vector<Token>& out) const {
  if (ignore_merges_) {
    if (const auto id = find(byte_level_ ? alphabet().spell(word.text) : std::string(word.text))) {
      out.push_back({*id, word.origin()});
      return;
    }
  }
  const std::size_t first = out.size();
  add_symbols(word, out);
  merge_from(first, out);
}

// A character that cannot be spelled becomes the unknown token, or is dropped if there is none.
void Bpe::add_symbols(Piece word, std::vector<Token>& out) const {
  const auto id_of = [&](char byte) { return byte_ids_[static_cast<unsigned char>(byte)]; };
  bool after_unknown = false;
  for (std::size_t at = 0; at < word.size();) {
    const std::size_t length = byte_level_ ? 1 : first_code_point(word.text.substr(at)).length;
    const Piece letter = word.slice(at, at + length);
    at += length;
    const auto whole = byte_level_ ? std::nullopt : find(std::string(letter.text));
    const bool known = whole || std::ranges::all_of(letter.text, [&](char byte) {
                         return id_of(byte).has_value();
                       });
    if (whole) {
      out.push_back({*whole, letter.origin()});
    } else if (known) {
      for (std::size_t i = 0; i < length; ++i) {
        out.push_back({*id_of(letter.text[i]), letter.origins[i]});
      }
    } else if (unknown_ && after_unknown && fuse_unknown_) {
      out.back().range.end = letter.origin().end;
    } else if (unknown_) {
      out.push_back({*unknown_, letter.origin()});
    }
    after_unknown = !known;
  }
}

// The symbols are a linked list, and their neighbouring pairs wait in a heap: lowest rank first,
// then leftmost. A pair that an earlier merge has broken is noticed when it comes up.
void Bpe::merge_from(std::size_t first, std::vector<Token>& tokens) const {
  constexpr TokenId kMerged = -1;
  const std::span<Token> symbols = std::span(tokens).subspan(first);
  const auto count = static_cast<std::int32_t>(symbols.size());
  if (count < 2) return;
  struct Links {
    std::int32_t previous, next;
  };
  std::vector<Links> links(count);
  for (std::int32_t i = 0; i < count; ++i) links[i] = {i - 1, i + 1};

  const auto merge_at = [&](std::int32_t left) -> const Merge* {
    if (left < 0 || symbols[left].id == kMerged || links[left].next == count) return nullptr;
    return find_merge(symbols[left].id, symbols[links[left].next].id);
  };
  using Candidate = std::pair<std::int32_t, std::int32_t>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> waiting;
  const auto offer = [&](std::int32_t left) {
    if (const Merge* merge = merge_at(left)) waiting.emplace(merge->rank, left);
  };
  for (std::int32_t i = 0; i < count; ++i) offer(i);

  while (!waiting.empty()) {
    const auto [rank, left] = waiting.top();
    waiting.pop();
    const Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;
    const std::int32_t right = links[left].next;
    symbols[left] = {merge->id, {symbols[left].range.begin, symbols[right].range.end}};
    symbols[right].id = kMerged;
    links[left].next = links[right].next;
    if (links[left].next < count) links[links[left].next].previous = left;
    offer(links[left].previous);
    offer(left);
  }
  const auto gone = std::ranges::remove(symbols, kMerged, &Token::id);
  tokens.resize(tokens.size() - gone.size());
}

std::vector<std::string> Bpe::spellings() const {
  std::vector<std::string> bytes(ids_.size());
  for (const auto& [token, id] : ids_) {
    if (id >= std::ssize(bytes)) bytes.resize(id + 1);
    bytes[id] = byte_level_ ? alphabet().read(token) : replace_all(token, "▁", " ");
  }
  for (int byte = 0; byte < 256; ++byte) {
    if (byte_ids_[byte]) bytes[*byte_ids_[byte]] = std::string(1, static_cast<char>(byte));
  }
  return bytes;
}

}  // namespace residua
