#pragma once

#include <optional>
#include <span>

#include "engine/model/batch.h"

namespace residua {

/// How heads make one of their inputs from the residual stream. The steps, in order:
///
///  1. the layer's norm;
///  2. a shortformer's position embeddings, which are added;
///  3. the projection, which a group of heads may share if it makes keys or values;
///  4. an RMS norm of each head's own, or one over all the layer's heads;
///  5. the layer's rotation.
///
/// Values take only the first and the third. The forward and backward passes and every analysis
/// learn from here which steps a head takes, and with what weights.
struct HeadReader {
  /// All the heads of a layer, side by side.
  HeadReader(const Model& of, Index in_layer, HeadInput which);
  HeadReader(const Model& of, HeadId head, HeadInput which);

  const Model& model;
  Index layer;
  HeadInput input;

  const Norm& norm;
  bool adds_positions = false;
  Linear projection;
  bool has_own_norm = false;
  Norm own_norm;
  const Rotary* rotary = nullptr;  ///< Null if nothing turns.

  /// Steps 1 and 2, on rows of the stream that stand at `positions`.
  Tensor prepared(const ConstMatrixRef& residual, std::span<const std::int32_t> positions) const;
  /// Step 3.
  Tensor projected(const ConstMatrixRef& x) const;
  /// The rows whose root mean square step 4 divides by: `projected`, or that of the whole layer.
  Tensor own_norm_input(const ConstMatrixRef& x) const;
  /// Step 5, in place, and its transpose.
  void rotate(const MatrixRef& x, std::span<const std::int32_t> positions) const;
  void rotate_back(const MatrixRef& x, std::span<const std::int32_t> positions) const;

  /// Steps 4 and 5, which may change `x`. The plans of `batch` make their edits and keep what they
  /// want at its site and theirs. Not for one head of a layer whose norm spans the heads.
  Tensor read_projected(Tensor x, std::span<const std::int32_t> positions,
                        const Batch& batch) const;
  /// All the steps.
  Tensor read(const ConstMatrixRef& residual, std::span<const std::int32_t> positions) const;
  /// For one head of a layer whose norm spans the heads, its first column among the layer's.
  std::optional<Index> column_in_layer() const { return column_in_layer_; }
  /// The site that holds the result. A model with query and key norms has one only if it is rotary.
  Site last_site() const;

 private:
  /// Set if this reads one head, and step 4 needs the others too.
  std::optional<Index> column_in_layer_;
};

/// Gives each query head its own copy of its keys and values.
AttentionInputs ungrouped(const Model& model, AttentionInputs in);

/// One head's `count` queries from `first`, and the keys up to the last of them.
ops::AttentionRow queries_and_keys(const AttentionInputs& in, Index head, Index d_head, Index first,
                                   Index count);

}  // namespace residua
