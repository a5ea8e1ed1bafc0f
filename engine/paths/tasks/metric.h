#pragma once

#include "engine/core/choices.h"

namespace residua {

/// What is measured on each row. An answer of several tokens counts by its summed log-probability.
enum class Metric {
  LogitDifference,        ///< The answers' mean logit minus that of the others.
  ProbabilityDifference,  ///< The answers' summed probability minus that of the others.
  LogProb,                ///< The logarithm of the answers' summed probability.
  Kl,    ///< The divergence from the unchanged clean run's distribution of the next token.
  Loss,  ///< On the tokens after the prompts' last difference, and on any answer.
};

constexpr auto choices_of(Metric) {
  using enum Metric;
  return std::to_array<Choice<Metric>>(
      {{LogitDifference, "logit-diff", "Logit difference"},
       {ProbabilityDifference, "prob-diff", "Probability difference"},
       {LogProb, "log-prob", "Log-probability"},
       {Kl, "kl", "KL divergence"},
       {Loss, "loss", "Loss"}});
}
inline constexpr auto kMetrics = values_of<Metric>();

constexpr bool needs_versus(Metric metric) {
  return metric == Metric::LogitDifference || metric == Metric::ProbabilityDifference;
}

/// Its label in the middle of a sentence.
inline std::string phrase_for(Metric metric) {
  std::string label = label_of(metric);
  if (metric != Metric::Kl) label[0] = static_cast<char>(label[0] - 'A' + 'a');
  return label;
}

}  // namespace residua
