#pragma once

#include "engine/circuits/head_circuit.h"

namespace residua {

/// Something that writes to the residual stream or reads it.
struct Component {
  enum class Kind { Embed, Positions, HeadOutput, Query, Key, Value, Neurons, Unembed };

  Kind kind = Kind::Embed;
  Index layer = 0;
  Index index = -1;  ///< The head, or the one neuron; negative for a whole MLP.

  /// Writers are "embed", "pos", "5.1", "mlp3" and "mlp3.100". Readers are "5.1.q", "5.1.k",
  /// "5.1.v", "mlp3", "mlp3.100" and "unembed".
  static Component parse(const std::string& name, bool as_writer, const Architecture& architecture);
  std::string name() const;
};

/// The writer's output matrix times the reader's input matrix.
struct VirtualWeights {
  Component writer;
  Component reader;
  Index rows = 0;
  Index cols = 0;
  double norm = 0;
  double score = NAN;  ///< The norm over the product of the two matrices' own.
  std::vector<Entry> highest;
  std::vector<Entry> lowest;
  std::vector<float> matrix;  ///< Only if it has at most 256 rows and columns.
};

/// Throws unless the reader comes later.
VirtualWeights virtual_weights(const FoldedModel& model, Component writer, Component reader,
                               Index top, const Task& task = {});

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
