#include "engine/train/bpe_trainer.h"

#include <map>
#include <queue>
#include <unordered_map>

#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "engine/text/pattern.h"

namespace residua::train {
namespace {

constexpr Index kSampleBytes = 16'000'000;
// A longer word is counted by its start: merging inside it would take long and teach little.
constexpr std::size_t kLongestWord = 64;
constexpr const char* kWords =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

using Pair = std::pair<TokenId, TokenId>;

std::map<std::string, Index> count_words(const CorpusRequest& corpus, const Task& task) {
  const Pattern words = Pattern::regex(kWords, "the BPE trainer");
  std::unordered_map<std::string, Index> counts;
  Index bytes = 0;
  const auto count = [&](std::string_view text, bool) {
    for (const ByteRange& word : words.find_all(text))
      ++counts[std::string(
          text.substr(word.begin, std::min<std::size_t>(word.end - word.begin, kLongestWord)))];
    return (bytes += std::ssize(text)) < kSampleBytes;
  };
  const CorpusReport report = read_corpus(corpus, count, task);
  if (counts.empty()) throw no_text_in(report);
  return {counts.begin(), counts.end()};
}

// The format writes each byte as a character that can be seen.
std::vector<std::string> byte_spellings() {
  std::vector<std::string> spellings(256);
  char32_t spare = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
    spellings[byte] = to_utf8(visible ? byte : spare++);
  }
  return spellings;
}

class PairCounts {
 public:
  explicit PairCounts(const std::map<std::string, Index>& words) {
    for (const auto& [text, count] : words) {
      Word& word = words_.emplace_back(Word{{}, count});
      for (const unsigned char byte : text) word.ids.push_back(1 + byte);
      add(std::ssize(words_) - 1, 1, std::nullopt);
    }
    for (const auto& [pair, entry] : pairs_) queue_.emplace(entry.count, pair);
  }

  // The queue may hold a count that has since fallen.
  std::optional<Pair> commonest() {
    while (!queue_.empty()) {
      const auto [count, pair] = queue_.top();
      queue_.pop();
      const Index now = pairs_[pair].count;
      if (now == count) return count > 1 ? std::optional(pair) : std::nullopt;
      if (now > 0) queue_.emplace(now, pair);
    }
    return std::nullopt;
  }

  void merge(Pair pair, TokenId merged) {
    std::vector<Pair> made;
    for (const Index index : std::exchange(pairs_[pair].words, {})) {
      std::vector<TokenId>& ids = words_[index].ids;
      add(index, -1, merged);
      for (std::size_t i = 0; i + 1 < ids.size(); ++i) {
        if (Pair(ids[i], ids[i + 1]) != pair) continue;
        ids[i] = merged;
        ids.erase(ids.begin() + static_cast<Index>(i) + 1);
      }
      add(index, 1, merged);
      for (std::size_t i = 0; i + 1 < ids.size(); ++i) {
        if (ids[i] == merged || ids[i + 1] == merged) made.emplace_back(ids[i], ids[i + 1]);
      }
    }
    std::ranges::sort(made);
    made.erase(std::unique(made.begin(), made.end()), made.end());
    for (const Pair& each : made) queue_.emplace(pairs_[each].count, each);
  }

 private:
  struct Word {
    std::vector<TokenId> ids;
    Index count;
  };
  struct Entry {
    Index count = 0;
    std::vector<Index> words;  // that have held it
  };

  // With a `fresh` token, only the pairs that hold it are new to the word.
  void add(Index index, Index sign, std::optional<TokenId> fresh) {
    const Word& word = words_[index];
    for (std::size_t i = 0; i + 1 < word.ids.size(); ++i) {
      Entry& entry = pairs_[{word.ids[i], word.ids[i + 1]}];
      entry.count += sign * word.count;
      const bool is_new = sign > 0 && (!fresh || word.ids[i] == fresh || word.ids[i + 1] == fresh);
      if (is_new && (entry.words.empty() || entry.words.back() != index))
        entry.words.push_back(index);
    }
  }

  std::vector<Word> words_;
  std::map<Pair, Entry> pairs_;
  std::priority_queue<std::pair<Index, Pair>> queue_;
};

}  // namespace

Json train_bpe(const CorpusRequest& corpus, Index size, const Task& task) {
  std::vector<std::string> tokens = byte_spellings();
  tokens.insert(tokens.begin(), kStartToken);
  Json vocabulary;
  for (std::size_t id = 0; id < tokens.size(); ++id) vocabulary[tokens[id]] = id;
  Json merges = Json::array();
  PairCounts counts(count_words(corpus, task));
  while (std::ssize(tokens) < size) {
    task.report({"Training the tokenizer", std::ssize(tokens), size});
    const std::optional<Pair> pair = counts.commonest();
    if (!pair) break;
    const std::string joined = tokens[pair->first] + tokens[pair->second];
    merges.push_back(tokens[pair->first] + " " + tokens[pair->second]);
    // Two merges can spell the same token.
    if (!vocabulary.contains(joined)) {
      vocabulary[joined] = tokens.size();
      tokens.push_back(joined);
    }
    counts.merge(*pair, vocabulary[joined]);
  }
  const Json byte_level{{"type", "ByteLevel"},
                        {"add_prefix_space", false},
                        {"trim_offsets", true},
                        {"use_regex", true}};
  const Json start{{"id", 0},         {"content", kStartToken}, {"single_word", false},
                   {"lstrip", false}, {"rstrip", false},        {"normalized", false},
                   {"special", true}};
  return {{"version", "1.0"},
          {"added_tokens", Json::array({start})},
          {"pre_tokenizer", byte_level},
          {"decoder", byte_level},
          {"model", {{"type", "BPE"}, {"vocab", vocabulary}, {"merges", merges}}}};
}

}  // namespace residua::train
