#include "engine/model/head_scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/model/forward.h"

namespace residua {
namespace {

constexpr Index kUsualLength = 50;
// Enough tokens for efficient products, and few enough to give way to other work soon.
constexpr Index kTokensAtOnce = 256;

using Scores = std::array<double, kHeadScores.size()>;

// `pattern` is one head's [n, n]. Position 0 can only attend to itself, so it is left out.
Scores measure(const float* pattern, Index n, Index length) {
  double induction = 0;
  double previous = 0;
  double duplicate = 0;
  double first = 0;
  double entropy = 0;
  for (Index query = 1; query < n; ++query) {
    const float* row = pattern + query * n;
    previous += row[query - 1];
    first += row[0];
    for (Index key = 0; key <= query; ++key) {
      if (row[key] > 0) entropy -= row[key] * std::log(row[key]);
    }
    if (query < n - length) continue;
    duplicate += row[query - length];
    induction += row[query - length + 1];
  }
  const auto queries = static_cast<double>(n - 1);
  const auto repeats = static_cast<double>(length);
  return {induction / repeats, previous / queries, duplicate / repeats, first / queries,
          entropy / queries};
}

Index copy_length(const HeadScoresRequest& request, Index n_ctx, bool with_start) {
  const Index room = (n_ctx - (with_start ? 1 : 0)) / 2;
  const Index length = request.length > 0 ? request.length : std::min(kUsualLength, room);
  if (length >= 2 && length <= room) return length;
  throw Error(fmt::format("Head scores need two copies of {} in a context of {}",
                          counted(std::max<Index>(length, 2), "token"), grouped(n_ctx)),
              room >= 2 ? fmt::format("Use a length from 2 to {}", room)
                        : "Look at this model's attention on a prompt instead");
}

std::vector<std::vector<TokenId>> repeated_tokens(const Vocabulary& vocabulary,
                                                  const HeadScores& shape) {
  std::vector<TokenId> pool = vocabulary.ordinary_tokens();
  Random random(*shape.provenance.seed);
  std::vector<std::vector<TokenId>> sequences(shape.runs);
  for (auto& ids : sequences) {
    // Without replacement: a token met twice in one copy has two right places to look, which
    // would mark down the induction heads of a model with a small vocabulary.
    std::vector<TokenId> copy;
    for (Index i = 0; i < shape.length; ++i) {
      const Index drawn = i % std::ssize(pool);
      std::swap(pool[drawn], pool[drawn + random.below(std::ssize(pool) - drawn)]);
      copy.push_back(pool[drawn]);
    }
    if (shape.provenance.start_token) ids.push_back(*shape.provenance.start_token);
    ids.insert(ids.end(), copy.begin(), copy.end());
    ids.insert(ids.end(), copy.begin(), copy.end());
  }
  return sequences;
}

}  // namespace

std::vector<HeadId> HeadScores::ranked(HeadScore score) const {
  std::vector<HeadId> heads(n_layers * n_heads);
  for (Index i = 0; i < n_layers * n_heads; ++i) heads[i] = {i / n_heads, i % n_heads};
  const auto key = [&](HeadId id) { return std::isnan(of(score, id)) ? -1 : of(score, id); };
  std::stable_sort(heads.begin(), heads.end(), [&](HeadId a, HeadId b) { return key(a) > key(b); });
  return heads;
}

HeadId HeadScores::previous_token_head(Index layer) const {
  const std::vector<HeadId> heads = ranked(HeadScore::PreviousToken);
  return *std::ranges::find_if(heads,
                               [&](HeadId id) { return id.layer < std::max<Index>(layer, 1); });
}

HeadScorer::HeadScorer(const Model& model, const HeadScoresRequest& request)
    : backend_(*model.backend), sums_(all_heads(model.architecture).size()) {
  const Architecture& a = model.architecture;
  expect(request.runs > 0, "there is at least one run");
  scores_ = {.n_layers = a.n_layers, .n_heads = a.n_heads, .runs = request.runs};
  scores_.provenance = model.provenance(request.start_token);
  scores_.provenance.seed = request.seed;
  scores_.length = copy_length(request, a.n_ctx, scores_.provenance.start_token.has_value());
  scores_.sequences = repeated_tokens(model.vocabulary, scores_);
  scores_.run_losses = RowTable(request.runs, std::ssize(sequences().front()) - 1);
}

void HeadScorer::add_patterns(Index layer, const ConstMatrixRef& stacked) {
  const Index n = stacked.cols;
  const std::vector<float> patterns = backend_.download(stacked);
  for (Index head = 0; head < scores_.n_heads; ++head) {
    const Scores scores = measure(patterns.data() + head * n * n, n, scores_.length);
    Scores& sum = sums_[layer * scores_.n_heads + head];
    std::ranges::transform(sum, scores, sum.begin(), std::plus<>());
  }
}

void HeadScorer::add_losses(Index sequence, std::span<const float> losses) {
  for (Index i = 0; i < std::ssize(losses); ++i) scores_.run_losses.at(sequence, i) = losses[i];
}

HeadScores HeadScorer::scores() const {
  HeadScores result = scores_;
  for (Index i = 0; i < result.run_losses.cols(); ++i)
    result.losses.push_back(result.run_losses.mean(i).value);
  for (const Scores& sum : sums_) {
    for (std::size_t score = 0; score < sum.size(); ++score)
      result.values[score].push_back(
          static_cast<float>(sum[score] / static_cast<double>(result.runs)));
  }
  return result;
}

HeadScores score_heads(const Model& model, const HeadScoresRequest& request, const Task& task) {
  HeadScorer scorer(model, request);
  RowPlan common{.losses = true};
  for (Index layer = 0; layer < model.architecture.n_layers; ++layer) {
    common.keep.push_back({{SiteKind::Pattern, layer}, [&, layer](const ConstMatrixRef& stacked) {
                             scorer.add_patterns(layer, stacked);
                           }});
  }
  const Index at_once = std::max<Index>(kTokensAtOnce / std::ssize(scorer.sequences().front()), 1);
  for (Index first = 0; first < request.runs; first += at_once) {
    std::vector<RowPlan> plans(std::min(at_once, request.runs - first), common);
    for (Index i = 0; i < std::ssize(plans); ++i) plans[i].ids = scorer.sequences()[first + i];
    Task by_layer = task;
    by_layer.on_progress = [&](const Progress& pass) {
      task.report({"Scoring heads", first * pass.total + std::ssize(plans) * pass.done,
                   request.runs * pass.total});
    };
    const std::vector<RowResult> results = forward(model, plans, by_layer);
    for (Index i = 0; i < std::ssize(results); ++i)
      scorer.add_losses(first + i, results[i].token_losses);
  }
  return scorer.scores();
}

}  // namespace residua
