#include "engine/units/index/index_info.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "engine/core/json_reader.h"
#include "engine/core/strings.h"
#include "engine/units/spaces/registry.h"

namespace residua {
namespace {

// Format 1 always held the built-in spaces that the model has, and gave only their sizes.
Json spaces_of_format_1(const Json& info) {
  Json spaces = Json::array();
  const auto add = [&](const char* key, const char* size, const Json& is_signed) {
    if (info.at(size) == 0) return;
    Json& space = spaces.emplace_back(Json{{"key", key}, {"signed", is_signed}});
    space["size"] = info.at(size);
    space["layers"] = info.at("layers");
  };
  add(kNeuronSpace, "d_mlp", info.at("signed"));
  if (info.at("has_ln").get<bool>()) add(kAfterLnSpace, "d_mlp", info.at("signed"));
  add(kHeadSpace, "n_heads", false);
  return spaces;
}

}  // namespace

Index Coverage::windows_done() const { return std::count(done.begin(), done.end(), true); }

std::vector<Group> IndexInfo::groups() const {
  std::vector<Group> all;
  for (const IndexedSpace& each : spaces) {
    for (const Index layer : each.layers) all.push_back({each.key, layer});
  }
  return all;
}

Index IndexInfo::units() const {
  Index count = 0;
  for (const IndexedSpace& each : spaces) count += each.units();
  return count;
}

const IndexedSpace* IndexInfo::find(const std::string& key) const {
  const auto found = std::ranges::find(spaces, key, &IndexedSpace::key);
  return found == spaces.end() ? nullptr : &*found;
}

const IndexedSpace& IndexInfo::space(const std::string& key) const {
  if (const IndexedSpace* found = find(key)) return *found;
  if (is_feature_space(key) && !feature_space().empty())
    throw Error("The index has the features of another dictionary",
                "It was scanned with " + quoted_list(dictionary.sources));
  const SpaceTraits traits = traits_of(key);
  throw Error(
      fmt::format("The index has no {}s{}", traits.noun, traits.qualifier),
      "With --space, choose among those that it has: " + printable(join(space_keys(), ", ")));
}

std::vector<std::string> IndexInfo::space_keys() const {
  std::vector<std::string> keys(spaces.size());
  std::ranges::transform(spaces, keys.begin(), &IndexedSpace::key);
  return keys;
}

std::string IndexInfo::feature_space() const {
  const auto found = std::ranges::find_if(spaces, is_feature_space, &IndexedSpace::key);
  return found == spaces.end() ? "" : found->key;
}

std::string IndexInfo::nearest_to(const std::string& key) const {
  if (key == kFeatureAlias && !feature_space().empty()) return feature_space();
  return find(key) != nullptr ? key : base_of(key);
}

std::vector<std::string> IndexInfo::other_readings_of(const std::string& key) const {
  std::vector<std::string> keys = space_keys();
  std::erase_if(
      keys, [&](const std::string& each) { return each == key || base_of(each) != base_of(key); });
  return keys;
}

bool IndexInfo::has(const Unit& unit) const {
  const IndexedSpace* own = find(unit.space);
  return own != nullptr && unit.index < own->size &&
         std::ranges::count(own->layers, unit.layer) > 0;
}

Index IndexInfo::documents() const {
  Index count = 0;
  for (const Coverage& corpus : corpora) count += corpus.documents;
  return count;
}

bool IndexInfo::is_complete() const {
  return std::ranges::all_of(corpora, [](const Coverage& corpus) {
    return corpus.windows_done() == std::ssize(corpus.done);
  });
}

std::string IndexInfo::summary() const {
  Index all = 0;
  for (const Coverage& corpus : corpora) all += corpus.tokens;
  return (is_complete() ? "" : grouped(tokens()) + " of ") + counted(all, "token") + " in " +
         counted(documents(), "document");
}

std::string IndexInfo::difference_from(const IndexInfo& other) const {
  if (provenance.weights_hash != other.provenance.weights_hash)
    return "is from other weights (" + provenance.model + ")";
  if (!feature_space().empty() && feature_space() != other.feature_space())
    return "has the features of " + quoted_list(dictionary.sources) +
           ", as it was when it was scanned";
  if (space_keys() != other.space_keys() && architecture == other.architecture)
    return "has the spaces " + printable(join(space_keys(), ","));
  if (architecture != other.architecture || d_vocab != other.d_vocab ||
      (layers == other.layers && spaces != other.spaces))
    return "is from these weights under another config";
  if (window != other.window) return fmt::format("has windows of {}", window);
  if (layers != other.layers) return fmt::format("has the layers {}", fmt::join(layers, ","));
  if (provenance.start_token != other.provenance.start_token) return "has another start token";
  if (provenance.seed != other.provenance.seed)
    return fmt::format("has the seed {}", provenance.seed.value_or(0));
  if (provenance.precision != other.provenance.precision)
    return "was scanned in " + provenance.precision;
  return provenance.folded == other.provenance.folded ? ""
         : provenance.folded                          ? "has folded weights"
                                                      : "has raw weights";
}

Unit IndexInfo::parse_unit(const std::string& key, std::string_view name) const {
  const IndexedSpace& own = space(key);
  if (const auto unit = Unit::named(key, name); unit && has(*unit)) return *unit;
  const std::string noun = traits_of(key).noun;
  throw Error(fmt::format("The index has no {} '{}'", noun, excerpt(name)),
              fmt::format("Write {}: its layers are {}, and {}s run from 0 to {}",
                          is_feature_space(key) ? "it like L8F123" : "LAYER.INDEX",
                          fmt::join(own.layers, ","), noun, own.size - 1));
}

std::string to_text(const IndexInfo& info) {
  Json corpora = Json::array();
  for (const Coverage& corpus : info.corpora) {
    corpora.push_back({{"fingerprint", corpus.fingerprint},
                       {"paths", corpus.request.paths},
                       {"column", corpus.request.column},
                       {"max_tokens", corpus.request.max_tokens},
                       {"documents", corpus.documents},
                       {"tokens", corpus.tokens},
                       {"windows", corpus.done.size()}});
  }
  Json spaces = Json::array();
  for (const IndexedSpace& each : info.spaces) {
    spaces.push_back({{"key", each.key},
                      {"size", each.size},
                      {"layers", each.layers},
                      {"signed", each.is_signed}});
    if (is_feature_space(each.key)) spaces.back()["dictionary"] = to_json(info.dictionary);
  }
  return to_text(Json{{"source",
                       {{"model", info.source.model},
                        {"config", info.source.config},
                        {"tokenizer", info.source.tokenizer}}},
                      {"provenance", to_json(info.provenance)},
                      {"architecture", info.architecture},
                      {"spaces", spaces},
                      {"d_vocab", info.d_vocab},
                      {"has_tokenizer", info.has_tokenizer},
                      {"window", info.window},
                      {"layers", info.layers},
                      {"corpora", corpora}});
}

IndexInfo index_info_from(std::string_view text, Index format, const std::string& source) try {
  const Json json = parse_json(text, source);
  const auto size = [&](const Json& value, Index most) {
    if (value.is_number_unsigned() && value <= most) return value.get<Index>();
    throw Error(source, "this neuron index is damaged (a size is out of range)",
                "Use another copy, or make it again");
  };
  // Field by field: GCC 12 destroys a nested braced member twice if a later one throws.
  IndexInfo info;
  info.source.model = json.at("source").at("model");
  info.source.config = json.at("source").at("config");
  info.source.tokenizer = json.at("source").at("tokenizer");
  const Json& made = json.at("provenance");
  info.provenance.model = made.at("model");
  info.provenance.weights_hash = made.at("weights_hash");
  info.provenance.device = made.at("device");
  info.provenance.precision = made.at("precision");
  info.provenance.folded = made.at("folded");
  if (!made.at("start_token").is_null())
    info.provenance.start_token = made.at("start_token").get<TokenId>();
  info.provenance.seed = made.at("seed").get<std::uint64_t>();
  info.architecture = json.at("architecture");
  for (const Json& stored : format == 1 ? spaces_of_format_1(json) : json.at("spaces")) {
    IndexedSpace& space = info.spaces.emplace_back();
    space.key = stored.at("key");
    space.size = size(stored.at("size"), (1 << 24) - 1);
    for (const Json& layer : stored.at("layers")) space.layers.push_back(size(layer, 1 << 16));
    space.is_signed = stored.at("signed");
    if (is_feature_space(space.key))
      info.dictionary = dictionary_request_from(
          JsonReader::of_saved(stored, source).section_or_empty("dictionary"));
  }
  info.d_vocab = size(json.at("d_vocab"), 1 << 24);
  info.has_tokenizer = json.at("has_tokenizer");
  info.window = size(json.at("window"), 1 << 20);
  for (const Json& layer : json.at("layers")) info.layers.push_back(size(layer, 1 << 16));
  for (const Json& stored : json.at("corpora")) {
    Coverage& corpus = info.corpora.emplace_back();
    corpus.fingerprint = stored.at("fingerprint");
    stored.at("paths").get_to(corpus.request.paths);
    corpus.request.column = stored.at("column");
    corpus.request.max_tokens = stored.at("max_tokens");
    corpus.documents = stored.at("documents");
    corpus.tokens = stored.at("tokens");
    corpus.done.resize(size(stored.at("windows"), Index{1} << 32));
  }
  return info;
} catch (const Json::exception& error) {
  throw Error(source, fmt::format("this neuron index is damaged ({})", error.what()),
              "Use another copy, or make it again");
}

}  // namespace residua
