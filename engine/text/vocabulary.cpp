#include "engine/text/vocabulary.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

// Takes a list as Python prints it, too.
std::vector<Token> parse_ids(std::string_view text, const Vocabulary& vocabulary) {
  constexpr std::string_view kBetween = " \t\r\n,[]";
  std::vector<Token> tokens;
  for (auto begin = text.find_first_not_of(kBetween); begin != text.npos;) {
    const auto end = std::min(text.find_first_of(kBetween, begin), text.size());
    const std::string_view word = text.substr(begin, end - begin);
    const auto id = parse_index(word);
    if (id && *id >= vocabulary.size) {
      throw Error(fmt::format("The model has no token {}", *id),
                  fmt::format("Its ids run from 0 to {}", vocabulary.size - 1));
    }
    if (!id && vocabulary.tokenizer_fault) {
      throw Error("Text needs the model's tokenizer. " + vocabulary.tokenizer_fault->problem(),
                  "Give token ids (--ids), or name another tokenizer (--tokenizer)");
    }
    if (!id) {
      throw Error(
          fmt::format("'{}' is not a token id{}", excerpt(word),
                      vocabulary.tokenizer ? "" : ", and this model has no tokenizer"),
          fmt::format("Give numbers from 0 to {}, separated by spaces{}", vocabulary.size - 1,
                      vocabulary.tokenizer ? "" : ", or open it with a tokenizer"));
    }
    tokens.push_back({static_cast<TokenId>(*id),
                      {static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)}});
    begin = text.find_first_not_of(kBetween, end);
  }
  return tokens;
}

}  // namespace

Prompt Vocabulary::encode(const PromptRequest& request) const {
  std::vector<Token> tokens = request.as_ids || !tokenizer ? parse_ids(request.text, *this)
                                                           : tokenizer->encode(request.text);
  if (tokens.empty()) {
    throw Error(request.text.empty() ? "The text is empty" : "The text holds no tokens",
                "Give the model something to read");
  }
  Prompt prompt{.has_start_token = request.start_token && start_token};
  if (prompt.has_start_token && (request.as_ids || !tokenizer || tokens[0].id != *start_token))
    tokens.insert(tokens.begin(), {*start_token, {}});
  if (request.limit > 0 && std::ssize(tokens) > request.limit) {
    if (!request.truncate) {
      throw Error(
          fmt::format("The text has {}{}, but the model's context holds {}",
                      counted(std::ssize(tokens), "token"),
                      prompt.has_start_token ? " with the start token" : "",
                      grouped(request.limit)),
          fmt::format("Shorten it, or keep its beginning with --max-tokens {}", request.limit));
    }
    prompt.cut = std::ssize(tokens) - request.limit;
    tokens.resize(request.limit);
  }
  for (const Token& token : tokens) {
    if (token.id >= size) {
      throw Error(
          fmt::format("The text holds '{}', token {}, but the model's embedding has only {}",
                      excerpt(text_of(token.id)), token.id, counted(size, "row")),
          "Leave it out, or check that this is the model's own tokenizer");
    }
    prompt.ids.push_back(token.id);
    prompt.ranges.push_back(token.range);
  }
  return prompt;
}

std::optional<TokenId> Vocabulary::id_of(std::string_view bytes) const {
  const std::optional<TokenId> id = tokenizer ? tokenizer->id_of(bytes) : std::nullopt;
  return id && *id < size ? id : std::nullopt;
}

std::string Vocabulary::text_of(TokenId id) const {
  if (!tokenizer) return std::to_string(id);
  const std::string_view bytes = tokenizer->bytes_of(id);
  return bytes.empty() ? fmt::format("<id {}>", id) : std::string(bytes);
}

std::vector<TokenId> Vocabulary::ordinary_tokens() const {
  std::vector<TokenId> ids;
  for (TokenId id = 0; id < size; ++id) {
    if (id == separator()) continue;
    if (tokenizer && (tokenizer->is_special(id) || tokenizer->bytes_of(id).empty())) continue;
    ids.push_back(id);
  }
  if (ids.empty()) throw Error("The vocabulary has only special tokens", "Check the tokenizer");
  return ids;
}

}  // namespace residua
