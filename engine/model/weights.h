#pragma once

#include <vector>

#include "engine/compute/matrix_ref.h"

namespace residua {

// Row vectors throughout: y = x W + b. Matrices keep the precision of their file; gains and biases
// are single float32 rows. What a model lacks is empty.

struct Linear {
  Weight matrix;  ///< [in, out]
  Weight bias;
};

struct Norm {
  Weight gain;
  Weight bias;
};

struct LayerWeights {
  Norm ln1, ln1_post;
  Linear q, k, v;  ///< Heads are blocks of `d_head` columns.
  Norm q_norm, k_norm;
  Linear o;  ///< Heads are blocks of `d_head` rows.

  Norm ln2, ln2_post;
  Linear mlp_in, mlp_gate;
  Weight gated_bias;  ///< TransformerLens adds a gated MLP's b_in after the product.
  Norm mlp_ln;
  Linear mlp_out;
};

struct Weights {
  Weight embed;      ///< [d_vocab, d_model]
  Weight pos_embed;  ///< [n_ctx, d_model]
  std::vector<LayerWeights> layers;
  Norm ln_final;
  Linear unembed;  ///< When tied, it shares the embedding's memory.
};

}  // namespace residua
