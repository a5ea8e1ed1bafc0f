#pragma once

#include "engine/model/component.h"
#include "engine/model/tape.h"

namespace residua {

/// A gradient that is added at a site, with the shape that the site has on the tape.
struct Seed {
  Site site;
  ConstMatrixRef gradient;
};

/// Where a weight's gradient is to be written. An empty view if it is not wanted.
using WeightGradients = std::function<MatrixRef(const Weight&)>;

/// What a backward pass starts from, and what it reports. It does not report a site that no
/// gradient reaches. Seeds and stops cannot be inside a norm, or from `Q` to `Pattern`, or at
/// `Result`.
struct BackwardPlan {
  std::vector<Seed> seeds;
  /// Each `reduce` sees its site's gradient. Scores and patterns need a tape of one row.
  std::vector<Keep> wanted;
  /// The gradient that reaches one of these is reported, and goes no further. A seed there does.
  std::vector<Site> stops;
  /// Patterns and norm scales are constants, an activation's slope is f(x) / x, and each factor of
  /// a gate gets half. The model is then linear in its embeddings and biases.
  bool frozen = false;

  /// Sees the gradient of what a layer's attention reads. Each query head has its own keys and
  /// values. If the pass is frozen, only the values have one.
  std::function<void(Index layer, const AttentionInputs&)> on_heads;
  /// Sees the gradient of the residual stream as one reader takes it, before that reader's norm:
  /// a head's Q, K or V, an MLP, or the unembedding. Heads are then followed one by one, so neither
  /// weights nor the sites from `Ln1Scale` to `RotK` can be wanted too.
  std::function<void(const Component& reader, const ConstMatrixRef&)> on_reader;
  /// With `on_reader`: the gradient of these readers is reported, and does not enter the stream.
  std::vector<Component> stopped_readers;
  /// The tape must have kept `Tape::sites_for_weights`. No two weights may share one gradient.
  WeightGradients weights;
};

/// The one backward pass.
void backward(const Tape& tape, const BackwardPlan& plan, const Task& task = {});

/// `unembed` backwards: from the gradient of the logits, which it may change, to that of `x`.
Tensor unembed_gradient(const Model& model, const ConstMatrixRef& x, const MatrixRef& d_logits,
                        std::span<const TokenId> tokens = {}, bool frozen = false);

/// Of y = x W + b: writes, or adds to, those gradients of W and b that are wanted. `ones` is a row
/// with a one for each row of `x`.
void linear_weight_gradients(Backend& backend, const ConstMatrixRef& x, const Linear& map,
                             const ConstMatrixRef& d_y, const WeightGradients& weights,
                             const ConstMatrixRef& ones, bool accumulate = false);

}  // namespace residua
