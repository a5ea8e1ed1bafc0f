#include "engine/compute/cuda/products.h"

#include "engine/compute/cuda/kernels.h"

namespace residua::cuda {
namespace {

ops::Product item_of(const ops::Product& op, Index item) {
  MatrixRef out = op.out;
  out.data += item * op.out_step;
  return {op.a.shifted(item * op.a_step), op.b.shifted(item * op.b_step), out,
          op.bias ? op.bias.shifted(item * op.bias_step) : op.bias, op.accumulate};
}

}  // namespace

DType Products::factor_type(const ConstMatrixRef& b) const {
  return b.type == stored_type_of(precision_) ? b.type : DType::F32;
}

void Products::run(const ops::Product& op) {
  if (op.out.rows == 0 || op.out.cols == 0) return;
  const DType type = factor_type(op.b);
  if (op.a.type == type && op.b.type == type) return blas_.multiply(op);
  if (op.b.type != type) {
    for (Index item = 0; item < op.batch; ++item) multiply_in_panels(item_of(op, item));
    return;
  }
  // If the batch's left factors are one matrix, or lie side by side, they are converted together.
  if (op.batch > 1 && op.a_step != 0 && (op.a_step != op.a.cols || op.a.is_transposed())) {
    for (Index item = 0; item < op.batch; ++item) run(item_of(op, item));
    return;
  }
  ConstMatrixRef whole = op.a;
  whole.cols += (op.batch - 1) * op.a_step;
  const Weight narrowed = converted(whole, type);
  ops::Product ready = op;
  ready.a = narrowed.col_range(0, op.a.cols);
  blas_.multiply(ready);
}

void Products::run(const ops::Projection& op) {
  ops::Product product = op.product;
  if (op.residual) {
    product.out = op.residual;
    product.accumulate = true;
  }
  Buffer narrowed;
  const auto destination = [&](const MatrixRef& out) {
    const DType type = factor_type(product.b);
    if (type == DType::F32) return destination_of(out);
    narrowed = stream_.scratch(out.rows * out.cols * width_of(type));
    product.a = {narrowed.get(), type, out.rows, out.cols, out.cols};
    return Destination{narrowed.get(), type, out.cols};
  };
  if (const auto* step = std::get_if<ops::Normalize>(&op.before))
    normalize(*step, destination(step->out), stream_);
  if (const auto* step = std::get_if<ops::Activate>(&op.before))
    activate(*step, destination(step->out), stream_);
  run(product);
}

// In the layout that it has, so that the copy reads and writes in order.
Weight Products::converted(const ConstMatrixRef& x, DType type) const {
  const ConstMatrixRef stored = x.is_transposed() ? x.transposed() : x;
  const Buffer buffer = stream_.scratch(x.rows * x.cols * width_of(type));
  convert(stored, {buffer.get(), type, stored.cols}, stream_);
  const Weight copy{{buffer.get(), type, stored.rows, stored.cols, stored.cols}, buffer};
  return x.is_transposed() ? copy.transposed() : copy;
}

// A weight of another precision is widened a panel at a time: there is never a whole second copy.
void Products::multiply_in_panels(const ops::Product& op) {
  const Index most = std::max<Index>(stream_.limits().scratch_values / op.b.rows / 8 * 8, 8);
  for (Index col = 0; col < op.b.cols; col += most) {
    const Index cols = std::min(most, op.b.cols - col);
    const Weight b = converted(op.b.col_range(col, cols), DType::F32);
    blas_.multiply({op.a, b, op.out.col_range(col, cols),
                    op.bias ? op.bias.col_range(col, cols) : op.bias, op.accumulate});
  }
}

}  // namespace residua::cuda
