#pragma once

#include "engine/circuits/head_circuit.h"

namespace residua {

/// Each has a value for every dimension of the stream, largest first.
struct StreamSpectra {
  std::vector<float> embedding;  ///< Singular values.
  std::vector<float> unembedding;
  /// Along the principal axes of the two together, each scaled to one norm: its share of the
  /// variance.
  std::vector<float> embedding_share;
  std::vector<float> unembedding_share;
};

StreamSpectra stream_spectra(const FoldedModel& model, const Task& task = {});

struct CleanUpHead {
  HeadId head;
  float positivity = 0;      ///< Of OV.
  float self_attention = 0;  ///< On random tokens.
};

/// Candidates for parts that erase what they read, likeliest first.
struct CleanUp {
  std::vector<Entry> neurons;  ///< Layer, neuron, and the cosine of its input and output weights.
  std::vector<CleanUpHead>
      heads;  ///< With negative OV eigenvalues, by the product of the two numbers.
};

CleanUp clean_up(const FoldedModel& model, Index top, std::uint64_t seed, const Task& task = {});

}  // namespace residua
