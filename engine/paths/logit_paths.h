#pragma once

#include "engine/paths/breakdown.h"
#include "engine/paths/trace.h"

namespace residua {

class Dictionary;

/// A logit to explain: that of `token` after `position`, less that of `versus`. With no `versus`
/// and folded weights, less the mean logit.
struct Answer {
  Index position = 0;
  TokenId token = 0;
  std::optional<TokenId> versus;
};

/// The same for sets of tokens: the mean logit of `tokens`, minus that of `versus`.
struct LogitContrast {
  explicit LogitContrast(const Answer& answer);
  LogitContrast(Index at, std::vector<TokenId> raised, std::vector<TokenId> lowered);

  Index position = 0;
  std::vector<TokenId> tokens;
  std::vector<TokenId> versus;
};

/// The direct path, each head, each MLP, the biases and any soft cap.
Breakdown attribute_sets(const Trace& trace, const LogitContrast& contrast);
inline Breakdown attribute(const Trace& trace, const Answer& answer) {
  return attribute_sets(trace, LogitContrast(answer));
}

/// The same logit by the terms of `feature_terms`, the unembedding's bias and any soft cap.
Breakdown attribute_features(const Trace& trace, const LogitContrast& contrast,
                             const Dictionary& dictionary);

/// One MLP's part, by neuron and bias. The run must have kept the sites that `neuron_sites` lists.
Breakdown attribute_neurons(const Trace& trace, const LogitContrast& contrast, Index layer);
/// Throws unless the model has that MLP.
std::vector<Site> neuron_sites(const Architecture& architecture, Index layer);

/// One head's part, by the token that it read it from.
TokenShares head_sources(const Trace& trace, const Answer& answer, HeadId head);

/// Entry i is what the head, at position i - 1, adds to the logit of token i; NaN for the first.
/// With `through`, only what its values read from that earlier head.
std::vector<float> logit_effects(const Trace& trace, HeadId head,
                                 std::optional<HeadId> through = {});

struct VirtualHead {
  HeadId first;
  HeadId second;
  float value = 0;
};

/// All heads' part of a logit, by what their values read.
struct VirtualHeads {
  float total = 0;
  std::vector<VirtualHead> pairs;  ///< Largest in size first.
  float others =
      0;  ///< Read from the embeddings, the MLPs and the biases, or put in by an ablation.

  float remainder() const;
};

/// Throws for a model of fewer than two layers.
VirtualHeads virtual_heads(const Trace& trace, const Answer& answer, const Task& task = {});

/// What the model would predict if it stopped early. Each list is [layer][position].
struct LogitLens {
  static constexpr Index kMaxPositions = 32;
  static constexpr Index kMaxRanks = 5;

  Index layers = 0;  ///< The embedding is the first.
  Span span;         ///< Ends at the answer's position.
  std::vector<Prediction> top;
  std::vector<float> answer_log_probs;
  std::vector<float>
      differences;  ///< Of the answer's logit from that of `versus`, if there is one.
  /// [layer][rank]: the likeliest tokens at the answer's position alone.
  std::vector<Prediction> ranked;
};

LogitLens logit_lens(const Trace& trace, const Answer& answer, const Task& task = {});

}  // namespace residua
