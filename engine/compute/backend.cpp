#include "engine/compute/backend.h"

#include <algorithm>

namespace residua {

void Backend::fill(void* device, Index /*bytes*/, const std::function<void(char*)>& write) {
  write(static_cast<char*>(device));
}

Download Backend::start_download(const void* device, Index bytes) {
  std::vector<char> copy(bytes);
  if (bytes > 0) copy_out(device, copy.data(), bytes);
  return [copy = std::move(copy)] { return copy.data(); };
}

void Backend::run_in_steps(const ops::Projection& op) {
  if (const auto* norm = std::get_if<ops::Normalize>(&op.before)) execute(*norm);
  if (const auto* activation = std::get_if<ops::Activate>(&op.before)) execute(*activation);
  execute(op.product);
  if (op.residual) execute(ops::Combine{op.product.out, op.residual, 1, true});
}

Tensor Backend::tensor(Index rows, Index cols) {
  Buffer buffer = allocate(std::max<Index>(rows * cols, 1) * 4, Lifetime::Scratch);
  const MatrixRef view{static_cast<float*>(buffer.get()), rows, cols, cols};
  return {view, std::move(buffer)};
}

Tensor Backend::zeros(Index rows, Index cols) {
  const Tensor zero = upload(std::array{0.0F}, 1);
  return clone({zero.data, DType::F32, rows, cols, 0, 0});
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
