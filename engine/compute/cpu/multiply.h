#pragma once

#include "engine/compute/matrix_ref.h"

namespace residua::cpu {

/// out = scale a b + bias (+ out). An entry's terms are summed in one order whatever the shapes, so
/// no result depends on the threads or on the other rows.
struct Multiplication {
  ConstMatrixRef a;  ///< Float32; may be transposed.
  ConstMatrixRef b;  ///< Any precision; may be transposed.
  MatrixRef out;
  float scale = 1;
  bool accumulate = false;
  const float* bias = nullptr;
  bool bf16 = false;  ///< Round the factors. Only if `has_bf16()`.
};

/// On the calling thread.
void multiply(const Multiplication& job);

/// Whether this processor multiplies BF16 numbers itself.
bool has_bf16();

/// Does multiply-adds in registers and nothing else, to measure the processor's peak rate. Returns
/// how many floating-point operations it did.
double spin_multiply_adds(Index rounds, bool bf16);

}  // namespace residua::cpu
