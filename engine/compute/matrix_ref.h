#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "engine/core/types.h"

namespace residua {

enum class DType : std::uint8_t { F32, F16, BF16 };

constexpr Index width_of(DType type) { return type == DType::F32 ? 4 : 2; }

/// A read-only matrix in a backend's memory, of any precision. Strides count elements. A row
/// stride of zero repeats one row.
struct ConstMatrixRef {
  const void* data = nullptr;
  DType type = DType::F32;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 1;

  explicit operator bool() const { return data != nullptr; }

  const void* at(Index row, Index col) const {
    const Index offset = row * row_stride + col * col_stride;
    return static_cast<const std::byte*>(data) + offset * width_of(type);
  }
  const float* row(Index index) const { return static_cast<const float*>(at(index, 0)); }

  ConstMatrixRef block(Index row, Index col, Index n_rows, Index n_cols) const;
  ConstMatrixRef row_range(Index first, Index count) const { return block(first, 0, count, cols); }
  ConstMatrixRef col_range(Index first, Index count) const { return block(0, first, rows, count); }
  ConstMatrixRef transposed() const { return {data, type, cols, rows, col_stride, row_stride}; }
  ConstMatrixRef repeated(Index n_rows) const { return {data, type, n_rows, cols, 0, col_stride}; }
  /// The same shape, `elements` further on.
  ConstMatrixRef shifted(Index elements) const;

  // A matrix that is contiguous along one axis, as a BLAS sees it.
  bool is_transposed() const { return col_stride != 1 || (row_stride < cols && rows > 1); }
  Index leading_dimension() const;
};

/// A writable float32 matrix in a backend's memory, each row contiguous.
struct MatrixRef {
  float* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;

  explicit operator bool() const { return data != nullptr; }
  operator ConstMatrixRef() const { return {data, DType::F32, rows, cols, row_stride, 1}; }

  float* row(Index index) const { return data + index * row_stride; }

  MatrixRef block(Index row, Index col, Index n_rows, Index n_cols) const;
  MatrixRef row_range(Index first, Index count) const { return block(first, 0, count, cols); }
  MatrixRef col_range(Index first, Index count) const { return block(0, first, rows, count); }
  /// The same contiguous elements, `n_cols` to a row.
  MatrixRef reshaped(Index n_cols) const;
};

/// Backend memory, freed with its last owner.
using Buffer = std::shared_ptr<void>;

/// A float32 matrix that owns its memory. Copies share it.
struct Tensor : MatrixRef {
  Buffer buffer;
};

/// A model's matrix in the precision that it was saved in. Copies, transposed or not, share it.
struct Weight : ConstMatrixRef {
  Buffer buffer;

  Weight transposed() const { return {ConstMatrixRef::transposed(), buffer}; }
};

}  // namespace residua
