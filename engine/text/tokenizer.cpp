#include "engine/text/tokenizer.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "engine/text/added_tokens.h"
#include "engine/text/bpe.h"
#include "engine/text/normalizer.h"
#include "engine/text/pre_tokenizer.h"

namespace residua {
namespace {

std::optional<TokenId> read_start_token(const JsonReader& processor, Index vocabulary) {
  const std::string type = processor.text("type");
  if (type == "ByteLevel") return std::nullopt;
  if (type == "Sequence") {
    for (const JsonReader& part : processor.sections("processors")) {
      if (const auto id = read_start_token(part, vocabulary)) return id;
    }
    return std::nullopt;
  }
  if (type != "TemplateProcessing") {
    throw processor.unsupported("type", "ByteLevel, TemplateProcessing and Sequence");
  }
  std::optional<TokenId> start;
  for (JsonReader& item : processor.sections("single")) {
    auto special = item.section("SpecialToken");
    if (!special) break;
    auto known = processor.section("special_tokens");
    auto entry = known ? known->section(special->text("id")) : std::nullopt;
    if (!entry) throw special->invalid("id", "one of the template's special tokens");
    const Json& ids = entry->at("ids");
    if (start || !ids.is_array() || ids.size() != 1) {
      throw processor.unsupported("single", "templates with one start token at most");
    }
    if (!ids[0].is_number_unsigned() || ids[0].get<double>() >= static_cast<double>(vocabulary)) {
      throw entry->invalid("ids", "a token of the vocabulary");
    }
    start = ids[0].get<TokenId>();
  }
  return start;
}

}  // namespace

struct Tokenizer::Stages {
  AddedTokens raw_tokens;
  Normalizer normalizer;
  AddedTokens normalized_tokens;
  PreTokenizer pre_tokenizer;
  std::optional<Bpe> bpe;
};

Tokenizer::Tokenizer(const Json& document, const std::string& source)
    : stages_(std::make_unique<Stages>()) {
  JsonReader file = JsonReader::of_model(document, source);
  const auto model = file.section("model");
  if (!model) {
    throw Error(source, "this is not a tokenizer: it has no 'model'",
                "Choose a tokenizer.json, or a folder with vocab.json and merges.txt");
  }
  if (const auto step = file.section("normalizer")) stages_->normalizer.add(*step);
  if (const auto step = file.section("pre_tokenizer")) stages_->pre_tokenizer.add(*step);
  spellings_ = stages_->bpe.emplace(*model, stages_->pre_tokenizer.byte_level()).spellings();

  for (JsonReader& token : file.sections("added_tokens")) {
    const Index id = token.integer("id");
    if (id < 0 || id >= kMaxVocabulary) {
      throw token.invalid("id", "from 0 to " + grouped(kMaxVocabulary - 1));
    }
    const AddedTokens::Entry entry{static_cast<TokenId>(id), token.flag("lstrip", false),
                                   token.flag("rstrip", false), token.flag("single_word", false)};
    const std::string content = token.text("content");
    const bool special = token.flag("special", false);
    if (token.flag("normalized", !special)) {
      const PieceBuilder normal =
          stages_->normalizer.apply(PieceBuilder::original(content).piece());
      stages_->normalized_tokens.add(std::string(normal.piece().text), entry);
    } else {
      stages_->raw_tokens.add(content, entry);
    }
    if (id >= size()) spellings_.resize(id + 1);
    spellings_[id] = content;
    if (special) special_.insert(entry.id);
  }
  if (const auto step = file.section("post_processor")) {
    start_token_ = read_start_token(*step, size());
  }
}

Tokenizer::~Tokenizer() = default;

std::vector<Token> Tokenizer::encode(std::string_view text) const {
  if (std::ssize(text) > kMaxTextBytes) {
    throw Error("The text is larger than the limit of " + byte_size(kMaxTextBytes),
                "Split it into parts");
  }
  const PieceBuilder original = PieceBuilder::original(text);
  const Piece whole = original.piece();
  std::vector<Token> tokens;
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size();) {
    const CodePoint point = first_code_point(text.substr(at));
    if (!point.valid) {
      encode_valid(whole.slice(done, at), tokens);
      stages_->bpe->encode(whole.slice(at, at + 1), tokens);
      done = at + 1;
    }
    at += point.length;
  }
  encode_valid(whole.slice(done, text.size()), tokens);
  return tokens;
}

void Tokenizer::encode_valid(Piece piece, std::vector<Token>& out) const {
  const Stages& stages = *stages_;
  stages.raw_tokens.split(piece, out, [&](Piece raw) {
    stages.normalized_tokens.split(stages.normalizer.apply(raw).piece(), out, [&](Piece normal) {
      stages.pre_tokenizer.split(normal, [&](Piece word) { stages.bpe->encode(word, out); });
    });
  });
}

std::string_view Tokenizer::bytes_of(TokenId id) const {
  return id >= 0 && id < size() ? spellings_[id] : std::string_view();
}

std::optional<TokenId> Tokenizer::id_of(std::string_view bytes) const {
  const auto found = std::ranges::find(spellings_, bytes);
  if (bytes.empty() || found == spellings_.end()) return std::nullopt;
  return static_cast<TokenId>(found - spellings_.begin());
}

}  // namespace residua
