#include "engine/compute/matrix_ref.h"

#include "engine/core/error.h"

namespace residua {

ConstMatrixRef ConstMatrixRef::block(Index row, Index col, Index n_rows, Index n_cols) const {
  expect(row >= 0 && n_rows >= 0 && row + n_rows <= rows && col >= 0 && n_cols >= 0 &&
             col + n_cols <= cols,
         "a block lies inside its matrix");
  return {at(row, col), type, n_rows, n_cols, row_stride, col_stride};
}

ConstMatrixRef ConstMatrixRef::shifted(Index elements) const {
  return {static_cast<const std::byte*>(data) + elements * width_of(type),
          type,
          rows,
          cols,
          row_stride,
          col_stride};
}

Index ConstMatrixRef::leading_dimension() const {
  return is_transposed() ? std::max(col_stride, rows) : std::max(row_stride, cols);
}

MatrixRef MatrixRef::block(Index row, Index col, Index n_rows, Index n_cols) const {
  const ConstMatrixRef part = ConstMatrixRef(*this).block(row, col, n_rows, n_cols);
  return {const_cast<float*>(part.row(0)), n_rows, n_cols, row_stride};
}

MatrixRef MatrixRef::reshaped(Index n_cols) const {
  if (n_cols == cols) return *this;
  expect((row_stride == cols || rows == 1) && n_cols > 0 && rows * cols % n_cols == 0,
         "only a contiguous matrix is reshaped, into whole rows");
  return {data, rows * cols / n_cols, n_cols, n_cols};
}

}  // namespace residua
