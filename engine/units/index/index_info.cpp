#include "engine/units/index/index_info.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"

namespace residua {

Index Coverage::windows_done() const { return std::count(done.begin(), done.end(), true); }

std::vector<Group> IndexInfo::groups() const {
  std::vector<Group> all;
  for (const UnitKind kind : {UnitKind::Neuron, UnitKind::AfterLn, UnitKind::Head}) {
    if (size_of(kind) == 0 || (kind == UnitKind::AfterLn && !has_ln)) continue;
    for (const Index layer : layers) all.push_back({kind, layer});
  }
  return all;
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
  if (architecture != other.architecture ||
      std::tie(n_heads, d_mlp, d_vocab, has_ln) !=
          std::tie(other.n_heads, other.d_mlp, other.d_vocab, other.has_ln))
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

UnitId IndexInfo::parse_unit(std::string_view name, UnitKind kind) const {
  if (size_of(kind) == 0)
    throw Error("This model has no MLPs, so its index has only heads",
                "Ask for a head with --head");
  if (kind == UnitKind::AfterLn && !has_ln)
    throw Error("This model has no LayerNorm after its neurons", "Only SoLU models do");
  const std::size_t dot = name.find('.');
  const auto layer = parse_index(name.substr(0, dot));
  const auto index = dot == name.npos ? std::nullopt : parse_index(name.substr(dot + 1));
  if (layer && index && std::ranges::count(layers, *layer) > 0 && *index < size_of(kind))
    return {{kind, *layer}, *index};
  const char* noun = kind == UnitKind::Head ? "head" : "neuron";
  throw Error(fmt::format("The index has no {} '{}'", noun, excerpt(name)),
              fmt::format("Write LAYER.INDEX: its layers are {}, and {}s run from 0 to {}",
                          fmt::join(layers, ","), noun, size_of(kind) - 1));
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
  return to_text(Json{{"source",
                       {{"model", info.source.model},
                        {"config", info.source.config},
                        {"tokenizer", info.source.tokenizer}}},
                      {"provenance", to_json(info.provenance)},
                      {"architecture", info.architecture},
                      {"n_heads", info.n_heads},
                      {"d_mlp", info.d_mlp},
                      {"d_vocab", info.d_vocab},
                      {"has_ln", info.has_ln},
                      {"signed", info.is_signed},
                      {"has_tokenizer", info.has_tokenizer},
                      {"window", info.window},
                      {"layers", info.layers},
                      {"corpora", corpora}});
}

IndexInfo index_info_from(std::string_view text, const std::string& source) try {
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
  info.n_heads = size(json.at("n_heads"), 1 << 16);
  info.d_mlp = size(json.at("d_mlp"), 1 << 20);
  info.d_vocab = size(json.at("d_vocab"), 1 << 24);
  info.has_ln = json.at("has_ln");
  info.is_signed = json.at("signed");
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
