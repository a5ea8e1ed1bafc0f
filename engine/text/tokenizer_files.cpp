#include "engine/text/tokenizer_files.h"

#include <sstream>

#include <nlohmann/json.hpp>

#include "engine/core/foreign_files.h"
#include "engine/core/json_reader.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

Json read_if_present(const fs::path& path) {
  return is_file(path) ? read_json_object(path) : Json::object();
}

// What transformers saves beside a tokenizer. Of the two files, tokenizer_config.json wins.
Json read_side_files(const fs::path& folder) {
  Json settings = read_if_present(folder / "special_tokens_map.json");
  const Json config = read_if_present(folder / "tokenizer_config.json");
  for (auto item = config.begin(); item != config.end(); ++item) {
    if (!item->is_null()) settings[item.key()] = *item;
  }
  return settings;
}

// A token is named by a string, or by an object with a `content`.
std::string named_token(const Json& settings, const char* key) {
  Json token = settings.value(key, Json());
  if (token.is_object()) token = token.value("content", Json());
  return token.is_string() ? token.get<std::string>() : "";
}

Json read_merges(const fs::path& path) {
  const std::string text = read_text_file(path, kMaxJsonBytes);
  reject_foreign_file(text, path);
  Json merges = Json::array();
  std::istringstream lines(replace_all(text, "\r", "\n"));
  for (std::string line; std::getline(lines, line);) {
    // Only the version line is a comment: "# #" is a merge.
    if (!trimmed(line).empty() && !line.starts_with("#version")) merges.push_back(trimmed(line));
  }
  return merges;
}

Json added_tokens(const Json& vocabulary, const Json& side, const fs::path& folder) {
  Json added = Json::array();
  const auto add_special = [&](const std::string& content) {
    if (content.empty() || !vocabulary.contains(content)) return;
    added.push_back({{"id", vocabulary[content]}, {"content", content}, {"special", true}});
  };
  add_special("<|endoftext|>");
  for (const char* key : {"bos_token", "eos_token", "unk_token", "pad_token"}) {
    add_special(named_token(side, key));
  }
  const Json extra = read_if_present(folder / "added_tokens.json");
  for (auto item = extra.begin(); item != extra.end(); ++item) {
    added.push_back({{"id", *item}, {"content", item.key()}});
  }
  const Json described = side.value("added_tokens_decoder", Json());
  for (auto item = described.begin(); described.is_object() && item != described.end(); ++item) {
    if (!item->is_object()) continue;
    added.push_back(*item);
    added.back()["id"] = parse_index(item.key()).value_or(-1);
  }
  return added;
}

// vocab.json and merges.txt leave the pipeline to the tokenizer's class.
Json document_from_parts(const fs::path& path, const Json& side) {
  const fs::path folder = path.parent_path();
  JsonReader settings(side, folder / "tokenizer_config.json");
  const std::string kind = settings.text("tokenizer_class", "GPT2Tokenizer");
  Json document;
  document["pre_tokenizer"] = {{"type", "ByteLevel"},
                               {"add_prefix_space", settings.flag("add_prefix_space", false)}};
  if (kind.starts_with("Qwen2Tokenizer")) {
    constexpr const char* kWords = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
                                   R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
    const Json split{{"type", "Split"}, {"pattern", {{"Regex", kWords}}}, {"behavior", "Isolated"}};
    Json bytes = document["pre_tokenizer"];
    bytes["use_regex"] = false;
    document["normalizer"] = {{"type", "NFC"}};
    document["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", {split, bytes}}};
  } else if (kind.starts_with("GPTNeoXTokenizer")) {
    document["normalizer"] = {{"type", "NFC"}};
  } else if (!kind.starts_with("GPT2Tokenizer")) {
    throw settings.unsupported("tokenizer_class", "this tokenizer only as a tokenizer.json");
  }
  Json vocabulary = read_json_object(path);
  document["added_tokens"] = added_tokens(vocabulary, side, folder);
  document["model"]["vocab"] = std::move(vocabulary);
  document["model"]["merges"] = read_merges(folder / "merges.txt");
  return document;
}

}  // namespace

std::optional<fs::path> find_tokenizer(const fs::path& folder) {
  if (is_file(folder / "tokenizer.json")) return folder / "tokenizer.json";
  if (is_file(folder / "vocab.json") && is_file(folder / "merges.txt"))
    return folder / "vocab.json";
  return std::nullopt;
}

TokenizerFiles read_tokenizer(const fs::path& path) {
  if (path.extension() == ".model") {
    throw Error(path, "this is a SentencePiece model, which Residua does not read",
                "Load it with transformers and save it again, which writes a tokenizer.json");
  }
  const Json side = read_side_files(path.parent_path());
  const bool in_parts = path.filename() == "vocab.json";
  const auto tokenizer = std::make_shared<const Tokenizer>(
      in_parts ? document_from_parts(path, side) : read_json_object(path),
      path.string() + (in_parts ? " and merges.txt" : ""));
  const auto start = tokenizer->start_token();
  return {path, tokenizer, start ? start : tokenizer->id_of(named_token(side, "bos_token"))};
}

}  // namespace residua
