#pragma once

#include <span>
#include <variant>

#include "engine/compute/matrix_ref.h"

/// Every operation of the backend seam, as data. Views are in the backend's memory and spans in the
/// host's. Inputs are float32 with contiguous rows unless they say otherwise; an empty view is an
/// input left out or an output not wanted.
namespace residua::ops {

/// out = a b + bias (+ out), for each of `batch` matrices that lie the given steps apart.
struct Product {
  ConstMatrixRef a;  ///< May be transposed.
  ConstMatrixRef b;  ///< Any precision; may be transposed.
  MatrixRef out;
  ConstMatrixRef bias;  ///< One row.
  bool accumulate = false;
  Index batch = 1;
  Index a_step = 0;
  Index b_step = 0;
  Index out_step = 0;
  Index bias_step = 0;
};

/// Row i of `out` is `scale` times row `indices[i]` of `table`.
struct Gather {
  ConstMatrixRef table;  ///< Any precision; may be transposed.
  std::span<const std::int32_t> indices;
  MatrixRef out;
  float scale = 1;
};

/// out = scale x (+ out).
struct Combine {
  ConstMatrixRef x;  ///< Any precision and strides.
  MatrixRef out;
  float scale = 1;
  bool accumulate = false;
};

/// Stored fingerprints hold these numbers.
enum class NormKind : std::uint8_t { None = 0, Layer = 1, Rms = 2 };

/// out = (x - mean) / scale * gain + bias, by row. Only `Layer` subtracts the mean, and `None` does
/// not divide either. `out` may be `x`.
struct Normalize {
  ConstMatrixRef x;
  MatrixRef out;
  NormKind kind = NormKind::Layer;
  float epsilon = 0;
  ConstMatrixRef gain;
  ConstMatrixRef bias;
  MatrixRef scale;           ///< One column: sqrt(variance + epsilon).
  bool scale_given = false;  ///< Read `scale` rather than write it.
};

/// Stored fingerprints hold these numbers.
enum class Activation : std::uint8_t {
  Gelu = 0,
  GeluTanh = 1,
  Relu = 2,
  Silu = 3,
  Solu = 4,
  SoftCap = 5
};

/// out = f(x) * multiplier. SoLU is x softmax(x) over a row; the soft cap is cap tanh(x / cap).
/// `out` may be `x`.
struct Activate {
  ConstMatrixRef x;
  MatrixRef out;
  Activation kind = Activation::Gelu;
  ConstMatrixRef multiplier;
  float cap = 0;
};

/// SoLU and the LayerNorm after it, in one pass: each within `blocks` equal groups of columns.
/// `out` may be `x`.
struct SoluNorm {
  ConstMatrixRef x;
  MatrixRef out;
  float epsilon = 0;
  ConstMatrixRef gain;
  ConstMatrixRef bias;
  Index blocks = 1;
};

/// A layer's product, with the step before it and the step after it. A backend may fuse them, and
/// then leaves unwritten the matrices that only pass between them.
struct Projection {
  /// Makes the product's `a`, which is its `out`.
  std::variant<std::monostate, Normalize, Activate> before;
  Product product;
  MatrixRef residual;  ///< The product's result is added to it.
};

/// Rotary positions, in place: in each head of row i, pair j turns by positions[i] frequencies[j].
struct Rotate {
  MatrixRef x;
  Index d_head = 0;
  std::span<const std::int32_t> positions;
  std::span<const float> frequencies;
  bool adjacent_pairs = false;  ///< Pair 2j with 2j + 1, rather than j with j + pairs.
  float magnitude = 1;          ///< Each pair that turns is also multiplied by this.
};

/// One sequence. Its queries stand at the positions after its prefix, which rows may share.
struct AttentionRow {
  enum class From : std::uint8_t { Queries, Scores, Pattern };

  ConstMatrixRef q;         ///< [n, heads * d_head]
  ConstMatrixRef k, v;      ///< [n, kv_heads * d_head]; `v` is needed only for `z`.
  ConstMatrixRef prefix_k;  ///< [start, kv_heads * d_head]
  ConstMatrixRef prefix_v;
  MatrixRef z;        ///< [n, heads * d_head]
  MatrixRef scores;   ///< [heads * n, start + n], scaled and capped; minus infinity where masked.
  MatrixRef pattern;  ///< The same shape.
  /// With `Scores` or `Pattern`, that matrix is an input, and is not masked again.
  From from = From::Queries;
};

/// Causal attention. Query head i reads key and value head i / (heads / kv_heads).
struct Attention {
  std::span<const AttentionRow> rows;
  Index d_head = 0;
  float scale = 1;
  float cap = 0;     ///< Soft cap on the scores; zero for none.
  Index window = 0;  ///< A query sees this many keys, its own included; zero for all.
};

/// Log-probabilities from rows of logits: of each row's target, and of its `top_k` likeliest
/// columns, best first, ties to the lower column.
struct Predict {
  ConstMatrixRef logits;
  std::span<const std::int32_t> targets;  ///< Negative for none, which gives NaN.
  std::span<float> target_log_probs;
  Index top_k = 0;
  std::span<std::int32_t> top_ids;
  std::span<float> top_log_probs;
};

/// The `k` largest entries of each row, largest first, ties to the lower column.
struct TopK {
  ConstMatrixRef x;
  Index k = 1;
  std::span<std::int32_t> columns;
  std::span<float> values;
};

/// out[i][j] is the length of the j-th of `out.cols` equal blocks of row i.
struct BlockNorms {
  ConstMatrixRef x;
  MatrixRef out;
  bool centre = false;  ///< Subtract each block's mean first.
};

/// Each cell of `out` is the largest x[i][j] * column_weights[j] in its `size` by `size` block.
struct MaxPool {
  ConstMatrixRef x;
  MatrixRef out;
  Index size = 1;
  ConstMatrixRef column_weights;  ///< One row, not negative; may be transposed.
};

/// One window among the rows of a `Survey`.
struct SurveyWindow {
  std::int32_t first = 0;    ///< Its first row.
  std::int32_t counted = 0;  ///< Its first row after any start token.
  std::int32_t end = 0;
};

/// One token's part in a sketch: its row of `x`, or ~row if it is subtracted.
using SketchTerm = std::int32_t;

/// A scan's pass over some windows, with the scales of levels.h. Each column of `x` is a unit. It
/// adds to the units' sums, and copies out a window's activations for each unit that wants it: one
/// for which some token of the window clears the bars.
struct Survey {
  ConstMatrixRef x;
  std::span<const SurveyWindow> windows;     ///< They lie end to end, and fill `x`.
  std::span<const std::int32_t> priorities;  ///< One for each row.
  /// Row i of `sketch` gains the terms from `term_starts[i]` up to `term_starts[i + 1]`.
  std::span<const SketchTerm> terms;
  std::span<const std::int32_t> term_starts;
  Index first_unit = 0;  ///< For the salts.
  ConstMatrixRef bars;   ///< [units, kBars]
  MatrixRef counts;      ///< [units, kBins], added to.
  MatrixRef sketch;      ///< [any, units], added to.

  // These three are in the backend's memory.
  float* copies = nullptr;  ///< They are appended in any order, and may be as large as `x`.
  Index* copied = nullptr;  ///< How many values `copies` holds; added to.
  Index* places = nullptr;  ///< [units, windows]: where each copy begins, or -1 for none.
};

/// Each throws `std::logic_error` unless the shapes agree.
void validate(const Product& op);
void validate(const Gather& op);
void validate(const Combine& op);
void validate(const Normalize& op);
void validate(const Activate& op);
void validate(const SoluNorm& op);
void validate(const Projection& op);
void validate(const Rotate& op);
void validate(const Attention& op);
void validate(const Predict& op);
void validate(const TopK& op);
void validate(const BlockNorms& op);
void validate(const MaxPool& op);
void validate(const Survey& op);

}  // namespace residua::ops
