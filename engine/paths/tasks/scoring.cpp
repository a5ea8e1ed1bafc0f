#include "engine/paths/tasks/scoring.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/model/forward.h"

namespace residua {
namespace {

constexpr Index kScoredLogitsAtOnce = 16 << 20;

bool begins_with(std::span<const TokenId> whole, std::span<const TokenId> start) {
  return start.size() <= whole.size() && std::ranges::equal(start, whole.first(start.size()));
}

double plain_mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

double log_sum_exp(std::span<const double> values) {
  const double most = std::ranges::max(values);
  double sum = 0;
  for (const double value : values) sum += std::exp(value - most);
  return most + std::log(sum);
}

AnswerSet continuations_of(const PromptPair& row) {
  std::set<std::vector<TokenId>> starts{{}};
  for (const AnswerSet* set : {&row.answer, &row.versus}) {
    for (const std::vector<TokenId>& answer : *set)
      starts.emplace(answer.begin(), answer.end() - 1);
  }
  // In sorted order, one that begins another comes just before it, and that other's run serves
  // both.
  AnswerSet longest;
  for (const std::vector<TokenId>& start : starts) {
    if (!longest.empty() && begins_with(start, longest.back())) longest.pop_back();
    longest.push_back(start);
  }
  return longest;
}

RowScorer::RowScorer(const Model& model, const PromptPair& row, Metric metric)
    : model_(model),
      row_(row),
      metric_(metric),
      continuations_(continuations_of(row)),
      first_read_(row.length() - 1),
      logits_will_do_(metric == Metric::LogitDifference && continuations_.front().empty()) {
  const std::vector<TokenId>& ids = row.clean.ids;
  while (metric == Metric::Loss && first_read_ > 0 &&
         ids[first_read_] == row.corrupt.ids[first_read_])
    --first_read_;
  std::set<TokenId> needed(ids.begin() + first_read_ + 1, ids.end());
  for (const AnswerSet* set : {&row.answer, &row.versus}) {
    for (const std::vector<TokenId>& answer : *set) needed.insert(answer.begin(), answer.end());
  }
  tokens_.assign(needed.begin(), needed.end());
}

Span RowScorer::read(Index continuation) const {
  return {first_read_, row_.length() + std::ssize(continuations_[continuation]) - first_read_};
}

RowScorer::Reading RowScorer::reading_of(const Matrix& finals) const {
  Backend& backend = *model_.backend;
  const Index width = std::ssize(tokens_);
  if (width == 0) return {};
  if (logits_will_do_) return {backend.download(unembed(model_, finals, tokens_))};
  Reading out{std::vector<float>(finals.rows * width), std::vector<TokenId>(finals.rows)};
  const Index step = std::max<Index>(kScoredLogitsAtOnce / model_.architecture.d_vocab_out, 64);
  for (Index first = 0; first < finals.rows; first += step) {
    const Index count = std::min(step, finals.rows - first);
    const Matrix logits = Matrix::of(backend, unembed(model_, finals.row_range(first, count)));
    // The first token's log-probability places all the others, by their logits.
    std::vector<float> anchors(count);
    std::vector<float> best(count);
    backend.run(ops::Predict{logits, std::vector(count, tokens_[0]), anchors, 1,
                             std::span(out.likeliest).subspan(first, count), best});
    const std::vector<float> own = logits.transposed().picked(tokens_).values();
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < width; ++j)
        out.log_probs[(first + i) * width + j] = anchors[i] + (own[j * count + i] - own[i]);
    }
  }
  return out;
}

Index RowScorer::entry_of(TokenId token, Index row) const {
  return row * std::ssize(tokens_) + (std::ranges::lower_bound(tokens_, token) - tokens_.begin());
}

RowScorer::AnswerPlace RowScorer::place_of(std::span<const TokenId> answer, Index run) const {
  Index own = 0;
  while (!begins_with(continuations_[own], answer.first(answer.size() - 1))) ++own;
  return {own, run * read(own).count + before_end()};
}

std::vector<double> RowScorer::log_probs_of(const AnswerSet& set,
                                            const std::vector<Reading>& readings, Index run) const {
  std::vector<double> sums;
  for (const std::span<const TokenId> answer : set) {
    const auto [own, first] = place_of(answer, run);
    double& sum = sums.emplace_back(0);
    for (Index i = 0; i < std::ssize(answer); ++i)
      sum += readings[own].log_probs[entry_of(answer[i], first + i)];
  }
  return sums;
}

double RowScorer::loss_tokens() const {
  double tokens = 0;
  for (const std::vector<TokenId>& answer : row_.answer)
    tokens += static_cast<double>(answer.size()) / static_cast<double>(row_.answer.size());
  return tokens + static_cast<double>(before_end());
}

Score RowScorer::score_run(const std::vector<Reading>& readings, Index run) const {
  const std::vector<double> right = log_probs_of(row_.answer, readings, run);
  const std::vector<double> wrong = log_probs_of(row_.versus, readings, run);
  const double right_total = right.empty() ? 0 : log_sum_exp(right);
  double value = right_total;
  if (metric_ == Metric::LogitDifference) value = plain_mean(right) - plain_mean(wrong);
  if (metric_ == Metric::ProbabilityDifference)
    value = std::exp(right_total) - std::exp(log_sum_exp(wrong));
  if (metric_ == Metric::Loss) {
    for (Index i = 0; i < before_end(); ++i)
      value +=
          readings[0]
              .log_probs[entry_of(row_.clean.ids[first_read_ + i + 1], run * read(0).count + i)];
    value /= -loss_tokens();
  }
  if (right.empty()) return {static_cast<float>(value)};
  const auto would_write = [&](std::span<const TokenId> answer) {
    const auto [own, first] = place_of(answer, run);
    return !logits_will_do_ &&
           begins_with(std::span(readings[own].likeliest).subspan(first), answer);
  };
  const bool is_correct = wrong.empty() ? std::ranges::any_of(row_.answer, would_write)
                                        : right_total > log_sum_exp(wrong);
  return {static_cast<float>(value), is_correct ? 1.0F : 0.0F};
}

// In double, since a small divergence is the difference of two large sums.
std::vector<double> RowScorer::next_log_probs(const Matrix& logits, Index run) {
  const std::vector<float> own = logits.row_range(run, 1).values();
  std::vector<double> log_probs(own.begin(), own.end());
  const double total = log_sum_exp(log_probs);
  for (double& each : log_probs) each -= total;
  return log_probs;
}

Score RowScorer::score_clean(std::span<const Matrix> finals) {
  if (metric_ == Metric::Kl) clean_log_probs_ = next_log_probs(next_logits(finals[0]), 0);
  return score(finals).front();
}

Matrix RowScorer::next_logits(const Matrix& finals) const {
  std::vector<TokenId> ends;
  for (Index row = 0; row < finals.rows; row += read(0).count)
    ends.push_back(static_cast<TokenId>(row));
  return Matrix::of(*model_.backend, unembed(model_, finals.picked(ends)));
}

std::vector<Score> RowScorer::score(std::span<const Matrix> finals) const {
  std::vector<Reading> readings;
  for (const Matrix& each : finals) readings.push_back(reading_of(each));
  const Matrix logits = metric_ == Metric::Kl ? next_logits(finals[0]) : Matrix();
  std::vector<Score> scores(finals[0].rows / read(0).count);
  for (Index run = 0; run < std::ssize(scores); ++run) {
    scores[run] = score_run(readings, run);
    if (!logits) continue;
    const std::vector<double> own = next_log_probs(logits, run);
    double divergence = 0;
    for (std::size_t i = 0; i < own.size(); ++i)
      divergence += std::exp(clean_log_probs_[i]) * (clean_log_probs_[i] - own[i]);
    scores[run].value = static_cast<float>(divergence);
  }
  return scores;
}

}  // namespace residua
