// The part of `RowScorer` that differentiates each metric.

#include <numeric>

#include "engine/model/backward.h"
#include "engine/model/forward.h"
#include "engine/paths/tasks/scoring.h"

namespace residua {

std::vector<std::vector<float>> RowScorer::slopes_of(const std::vector<Reading>& readings,
                                                     Index runs) const {
  std::vector<std::vector<float>> slopes;
  slopes.reserve(readings.size());
  for (const Reading& reading : readings) slopes.emplace_back(reading.log_probs.size());
  const double factor = metric_ == Metric::Loss ? -1 / loss_tokens() : 1;
  const auto add_set = [&](const AnswerSet& set, double sign, Index run) {
    const std::vector<double> log_probs = log_probs_of(set, readings, run);
    const double total = set.empty() || needs_versus(metric_) ? 0 : log_sum_exp(log_probs);
    for (std::size_t n = 0; n < set.size(); ++n) {
      const double share = metric_ == Metric::LogitDifference ? 1 / static_cast<double>(set.size())
                                                              : std::exp(log_probs[n] - total);
      const auto [own, first] = place_of(set[n], run);
      for (Index i = 0; i < std::ssize(set[n]); ++i)
        slopes[own][entry_of(set[n][i], first + i)] += static_cast<float>(sign * factor * share);
    }
  };
  for (Index run = 0; run < runs; ++run) {
    add_set(row_.answer, 1, run);
    if (needs_versus(metric_)) add_set(row_.versus, -1, run);
    for (Index i = 0; i < before_end(); ++i)
      slopes[0][entry_of(row_.clean.ids[first_read_ + i + 1], run * read(0).count + i)] +=
          static_cast<float>(factor);
  }
  return slopes;
}

// A log-probability is its logit less the softmax's normaliser. The logits of `tokens_` take their
// own slopes, and all logits take the normaliser's, which is the row's total times minus the
// softmax.
Tensor RowScorer::back_through_softmax(const Matrix& finals, std::vector<float> slopes) const {
  constexpr Index kRowsAtOnce = 64;
  Backend& backend = *model_.backend;
  const Index width = std::ssize(tokens_);
  Tensor d_finals = backend.zeros(finals.rows, finals.cols);
  if (width == 0) return d_finals;
  for (Index first = 0; !logits_will_do_ && first < finals.rows; first += kRowsAtOnce) {
    const Matrix x = finals.row_range(first, std::min(kRowsAtOnce, finals.rows - first));
    const Tensor d_logits = unembed(model_, x);
    // This gives the softmax, less one at the first of `tokens_`, whose slope makes up for that.
    std::vector<float> unused(x.rows);
    backend.run(ops::LossGradient{d_logits, std::vector(x.rows, tokens_[0]), unused});
    for (Index i = 0; i < x.rows; ++i) {
      const std::span own = std::span(slopes).subspan((first + i) * width, width);
      const float total = std::reduce(own.begin(), own.end());
      own[0] -= total;
      backend.run(ops::Combine{d_logits.row_range(i, 1), d_logits.row_range(i, 1), -total});
    }
    backend.run(
        ops::Combine{unembed_gradient(model_, x, d_logits), d_finals.row_range(first, x.rows)});
  }
  backend.run(ops::Combine{unembed_gradient(model_, finals, backend.upload(slopes, width), tokens_),
                           d_finals, 1, true});
  return d_finals;
}

Tensor RowScorer::divergence_gradient(const Matrix& finals) const {
  Backend& backend = *model_.backend;
  const Matrix logits = next_logits(finals);
  std::vector<float> d_logits;
  std::vector<std::int32_t> ends;
  for (Index run = 0; run < logits.rows; ++run) {
    const std::vector<double> own = next_log_probs(logits, run);
    for (std::size_t i = 0; i < own.size(); ++i)
      d_logits.push_back(static_cast<float>(std::exp(own[i]) - std::exp(clean_log_probs_[i])));
    ends.push_back(static_cast<std::int32_t>(run * read(0).count));
  }
  Tensor d_finals = backend.tensor(finals.rows, finals.cols);
  backend.run(ops::Scatter{
      unembed_gradient(model_, finals.picked(ends), backend.upload(d_logits, logits.cols)), ends,
      d_finals});
  return d_finals;
}

std::vector<Tensor> RowScorer::gradient(std::span<const Matrix> finals) const {
  std::vector<Tensor> all;
  if (metric_ == Metric::Kl) {
    for (const Matrix& each : finals)
      all.push_back(all.empty() ? divergence_gradient(each)
                                : model_.backend->zeros(each.rows, each.cols));
    return all;
  }
  std::vector<Reading> readings;
  for (const Matrix& each : finals) readings.push_back(reading_of(each));
  for (std::vector<float>& slopes : slopes_of(readings, finals[0].rows / read(0).count))
    all.push_back(back_through_softmax(finals[all.size()], std::move(slopes)));
  return all;
}

}  // namespace residua
