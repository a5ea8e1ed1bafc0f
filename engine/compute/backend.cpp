#include "engine/compute/backend.h"

#include <algorithm>

namespace residua {

Tensor Backend::tensor(Index rows, Index cols) {
  Buffer buffer = allocate(std::max<Index>(rows * cols, 1) * 4, Lifetime::Scratch);
  const MatrixRef view{static_cast<float*>(buffer.get()), rows, cols, cols};
  return {view, std::move(buffer)};
}

Tensor Backend::zeros(Index rows, Index cols) {
  return upload(std::vector<float>(rows * cols), cols);
}

Tensor Backend::upload(std::span<const float> values, Index cols) {
  Tensor out = tensor(std::ssize(values) / cols, cols);
  copy_in(values.data(), out.data, out.rows * cols * 4);
  return out;
}

Tensor Backend::clone(const ConstMatrixRef& x) {
  Tensor out = tensor(x.rows, x.cols);
  run(ops::Combine{.x = x, .out = out});
  return out;
}

std::vector<float> Backend::download(const ConstMatrixRef& x) {
  const bool contiguous = x.type == DType::F32 && x.col_stride == 1 && x.row_stride == x.cols;
  const Tensor packed = contiguous ? Tensor{} : clone(x);
  std::vector<float> values(x.rows * x.cols);
  if (values.empty()) return values;
  copy_out(contiguous ? x.data : packed.data, values.data(), std::ssize(values) * 4);
  return values;
}

}  // namespace residua
