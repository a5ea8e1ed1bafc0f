#include "engine/circuits/bigrams.h"

#include <algorithm>

namespace residua {
namespace {

double correlation_of(const std::vector<ObservedBigram>& pairs) {
  const auto mean = [&](auto term) {
    double sum = 0;
    for (const ObservedBigram& pair : pairs) sum += term(double{pair.logit}, double{pair.log_prob});
    return sum / static_cast<double>(pairs.size());
  };
  const double x0 = mean([](double x, double) { return x; });
  const double y0 = mean([](double, double y) { return y; });
  return mean([&](double x, double y) { return (x - x0) * (y - y0); }) /
         std::sqrt(mean([&](double x, double) { return (x - x0) * (x - x0); }) *
                   mean([&](double, double y) { return (y - y0) * (y - y0); }));
}

}  // namespace

Bigrams bigrams(const FoldedModel& model, TokenId token, Embedding embedding, Index top,
                const TokenCorpus* corpus, const Task& task) {
  const bool raw = embedding == Embedding::Auto || embedding == Embedding::Raw;
  const Matrix row = model.logits(
      raw ? model.embedding(token, 1)
          : model.token_vectors(model.resolve(embedding, 0), task).row_range(token, 1));
  const Vocabulary& vocabulary = model.model().vocabulary;
  Bigrams result{top_tokens(row, vocabulary, top), top_tokens(row, vocabulary, top, true)};
  if (corpus == nullptr) return result;

  require_one_vocabulary(model.architecture());
  std::map<TokenId, Index> counts;
  double total = 0;
  for (Index document = 0; document < std::ssize(corpus->ends); ++document) {
    const auto ids = corpus->document(document);
    for (std::size_t at = 1; at < ids.size(); ++at) {
      if (ids[at - 1] != token) continue;
      ++counts[ids[at]];
      ++total;
    }
  }
  const std::vector<float> logits = row.values();
  for (const auto& [next, count] : counts) {
    result.observed.push_back({next, count,
                               static_cast<float>(std::log(static_cast<double>(count) / total)),
                               logits[next]});
  }
  std::ranges::stable_sort(result.observed, std::greater(), &ObservedBigram::count);
  result.correlation = correlation_of(result.observed);
  return result;
}

}  // namespace residua
