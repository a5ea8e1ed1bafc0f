#include "engine/circuits/skip_trigrams.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/core/digest.h"
#include "engine/core/disk_cache.h"
#include "engine/core/error.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

// One head's full circuits, a few tokens at a time.
class FullCircuits {
 public:
  FullCircuits(const FoldedModel& model, const TrigramRequest& request, const Task& task)
      : qk(request.circuit.qk(model)),
        ov(request.circuit.ov(model)),
        tokens(request.circuit.token_vectors(model, task)) {
    const QkBaseline kind = baseline_in_effect(model, request);
    if (kind == QkBaseline::Start) baseline_ = of(*model.model().vocabulary.start_token) * qk.right;
    if (kind == QkBaseline::Mean) baseline_ = tokens.mean_row() * qk.right;
  }

  Matrix of(TokenId id) const { return tokens.row_range(id, 1); }
  Matrix keys(const Matrix& sources) const {
    return baseline_ ? sources * qk.right - baseline_ : sources * qk.right;
  }

  /// A row with each token's score for this source.
  Matrix destinations(TokenId source) const {
    return keys(of(source)) * qk.left.transposed() * tokens.transposed();
  }

  /// A row with this destination's score for each token.
  Matrix sources(TokenId destination) const {
    const Matrix query = of(destination) * qk.left;
    const Matrix scores = query * qk.right.transposed() * tokens.transposed();
    return baseline_ ? (scores.transposed() - query * baseline_.transposed()).transposed() : scores;
  }

  const LowRank qk;
  const LowRank ov;
  const Matrix tokens;

 private:
  Matrix baseline_;
};

std::vector<TokenId> common_tokens(const Vocabulary& vocabulary, const TokenCorpus* corpus) {
  std::vector<TokenId> ids = vocabulary.ordinary_tokens();
  if (corpus != nullptr)
    std::erase_if(ids, [&](TokenId id) { return corpus->counts[id] < kLeastOccurrences; });
  if (!ids.empty()) return ids;
  throw Error(fmt::format("No ordinary token occurs {} times in the corpus", kLeastOccurrences),
              "Use a larger corpus, or none");
}

// A row, a column and a value for each entry, QK's and then OV's. Ids are exact in float32.
std::vector<float> search_circuits(const FoldedModel& model, const TrigramRequest& request,
                                   const std::vector<TokenId>& ids, const Task& task) {
  const FullCircuits full(model, request, task);
  const Index n_out = model.architecture().d_vocab_out;
  std::vector<TokenId> outs = ids;
  if (n_out != model.architecture().d_vocab) {
    outs.resize(n_out);
    for (TokenId id = 0; id < n_out; ++id) outs[id] = id;
  }
  const LowRank qk{(full.tokens * full.qk.left).picked(ids), full.keys(full.tokens).picked(ids)};
  const LowRank ov{(full.tokens * full.ov.left).picked(ids),
                   model.logits(full.ov.right.transposed()).transposed().picked(outs)};
  std::vector<float> packed;
  for (const LowRank* circuit : {&qk, &ov}) {
    std::vector<Entry> top = largest(circuit->largest_in_rows(1, task), request.top);
    top.resize(std::min(request.top, std::ssize(ids)), {0, 0, NAN});
    for (const Entry& entry : top) {
      packed.insert(packed.end(),
                    {static_cast<float>(ids[entry.row]),
                     static_cast<float>((circuit == &qk ? ids : outs)[entry.col]), entry.value});
    }
  }
  return packed;
}

}  // namespace

QkBaseline baseline_in_effect(const FoldedModel& model, const TrigramRequest& request) {
  if (request.circuit.keys_through) return QkBaseline::None;
  return request.baseline == QkBaseline::Start && !model.model().vocabulary.start_token
             ? QkBaseline::Mean
             : request.baseline;
}

SkipTrigrams skip_trigrams(const FoldedModel& model, const TrigramRequest& request, Side side,
                           TokenId token, const Task& task) {
  if (side == Side::Out && token >= model.architecture().d_vocab_out) {
    throw Error(fmt::format("The model has no output {}", token),
                fmt::format("Its outputs run from 0 to {}", model.architecture().d_vocab_out - 1));
  }
  const FullCircuits full(model, request, task);
  const auto top = [&](const Matrix& row) {
    return top_tokens(row, model.model().vocabulary, request.top);
  };
  SkipTrigrams table;
  if (side == Side::Destination) table.sources = top(full.sources(token));
  if (side == Side::Out)
    table.sources = top(full.ov.transposed().applied_to(model.unembedding(std::array{token})) *
                        full.tokens.transposed());
  const TokenId source = side == Side::Source ? token : table.sources.front().id;
  if (side != Side::Destination) table.destinations = top(full.destinations(source));
  if (side != Side::Out) table.outs = top(model.logits(full.ov.applied_to(full.of(source))));
  return table;
}

LargestEntries largest_entries(const FoldedModel& model, const TrigramRequest& request,
                               const TokenCorpus* corpus, const Task& task) {
  const Vocabulary& vocabulary = model.model().vocabulary;
  const std::vector<TokenId> ids = common_tokens(vocabulary, corpus);
  const std::string key = fmt::format(
      "largest {} {} {} {} {}", request.circuit.cache_key(model), key_of(request.baseline),
      vocabulary.start_token.value_or(-1), request.top,
      sha256({reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(TokenId)}));
  const std::vector<float> packed =
      cached(key, [&] { return search_circuits(model, request, ids, task); });
  LargestEntries entries;
  for (std::size_t at = 0; at < packed.size(); at += 3) {
    (at < packed.size() / 2 ? entries.qk : entries.ov)
        .push_back(
            {static_cast<Index>(packed[at]), static_cast<Index>(packed[at + 1]), packed[at + 2]});
  }
  return entries;
}

std::vector<float> token_table(const FoldedModel& model, const TrigramRequest& request, bool of_ov,
                               std::span<const TokenId> tokens, const Task& task) {
  if (std::ssize(tokens) > kMaxTableTokens) {
    throw Error(fmt::format("There are {} different tokens, and a table holds {}",
                            grouped(std::ssize(tokens)), kMaxTableTokens),
                "Give fewer");
  }
  if (of_ov) require_one_vocabulary(model.architecture());
  const FullCircuits full(model, request, task);
  const Matrix vectors = full.tokens.picked(tokens);
  return (of_ov ? full.ov.applied_to(vectors) * model.unembedding(tokens).transposed()
                : vectors * full.qk.left * full.keys(vectors).transposed())
      .values();
}

std::vector<Index> count_trigrams(const TokenCorpus& corpus, TokenId source,
                                  const SkipTrigrams& table, Index window) {
  const auto place_in = [](const std::vector<TokenValue>& list, TokenId id) {
    return std::ranges::find(list, id, &TokenValue::id) - list.begin();
  };
  std::vector<Index> counts(table.destinations.size() * table.outs.size());
  for (Index document = 0; document < std::ssize(corpus.ends); ++document) {
    const auto ids = corpus.document(document);
    for (Index at = 0, seen_until = 0; at + 1 < std::ssize(ids); ++at) {
      // A token can attend to itself.
      if (ids[at] == source) seen_until = at + window;
      if (at >= seen_until) continue;
      const Index row = place_in(table.destinations, ids[at]);
      const Index col = row < std::ssize(table.destinations) ? place_in(table.outs, ids[at + 1])
                                                             : std::ssize(table.outs);
      if (col < std::ssize(table.outs)) ++counts[row * std::ssize(table.outs) + col];
    }
  }
  return counts;
}

}  // namespace residua
