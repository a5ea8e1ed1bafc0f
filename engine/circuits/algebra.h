#pragma once

#include "engine/circuits/small_matrix.h"
#include "engine/compute/backend.h"
#include "engine/core/task.h"

namespace residua {

/// A float32 matrix on a backend, which may be a transposed view. Copies share it, and none
/// changes.
struct Matrix : Weight {
  Backend* backend = nullptr;

  /// `x` as it is. Only a right-hand factor, or something to copy, may be 16-bit.
  static Matrix of(Backend& backend, const Weight& x) { return {x, &backend}; }
  static Matrix of(Backend& backend, const Tensor& x) { return {{x, x.buffer}, &backend}; }
  static Matrix of(Backend& backend, const SmallMatrix& x);

  Matrix transposed() const { return {Weight::transposed(), backend}; }
  Matrix row_range(Index first, Index count) const {
    return {{ConstMatrixRef::row_range(first, count), buffer}, backend};
  }
  Matrix col_range(Index first, Index count) const {
    return {{ConstMatrixRef::col_range(first, count), buffer}, backend};
  }
  Matrix picked(std::span<const TokenId> indices) const;
  /// One row.
  Matrix mean_row() const;
  /// Each row less its own mean.
  Matrix centred() const;
  /// Each row times `gain`, entry by entry; as it is if `gain` is empty.
  Matrix scaled_by(const ConstMatrixRef& gain) const;

  /// Each row times its own factor; this very matrix if there are none.
  Matrix rows_times(std::span<const float> factors) const;

  Matrix operator*(const Matrix& right) const;
  /// `right` is of the same shape, or one row to take from each.
  Matrix operator-(const Matrix& right) const;
  Matrix operator+(const Matrix& right) const;

  std::vector<float> values() const { return backend->download(*this); }
  SmallMatrix small() const;
};

Matrix side_by_side(std::span<const Matrix> parts);
/// The Euclidean length of each row.
std::vector<float> lengths_of(const Matrix& rows);

/// Where a matrix's entry is, and its value.
struct Entry {
  Index row = 0;
  Index col = 0;
  float value = 0;
};

struct SingularTriples {
  std::vector<double> values;  ///< Largest first; those that are zero are left out.
  Matrix left;                 ///< One vector to a row.
  Matrix right;                ///< The same. The entry of each that is largest in size is positive.
};

/// `left` `right`ᵀ, which is never expanded.
struct LowRank {
  Matrix left;   ///< [rows, rank]
  Matrix right;  ///< [cols, rank]

  LowRank transposed() const { return {right, left}; }
  /// `x` times this.
  Matrix applied_to(const Matrix& x) const { return x * left * right.transposed(); }
  /// This times `next`.
  LowRank then(const LowRank& next) const {
    return {left * (right.transposed() * next.left), next.right};
  }

  /// [rank, cols]: times any matrix, it has the norm that this would.
  Matrix reduced_on_left() const;
  /// Frobenius.
  double norm() const;
  /// The `rank` that need not be zero.
  Spectrum eigenvalues() const { return eigenvalues_of((right.transposed() * left).small()); }
  SingularTriples svd() const;
  /// The largest `each` entries of every row, searched a tile at a time on the backend.
  std::vector<Entry> largest_in_rows(Index each, const Task& task) const;
};

/// The `count` largest, largest first.
std::vector<Entry> largest(std::vector<Entry> entries, Index count);

}  // namespace residua
