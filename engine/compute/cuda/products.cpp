#include "engine/compute/cuda/products.h"

#include <limits>

#include "engine/compute/cuda/kernels.h"
#include "engine/core/error.h"

namespace residua::cuda {
namespace {

void check_cublas(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(std::string("cuBLAS failed while ") + doing + ": " + cublasGetStatusString(status),
              status == CUBLAS_STATUS_ALLOC_FAILED
                  ? "The GPU is out of memory: close other GPU programs, or switch to the CPU "
                    "(--device cpu)"
                  : "Run 'residua doctor', or switch to the CPU (--device cpu)");
}

cublasHandle_t create_handle() {
  cublasHandle_t handle = nullptr;
  check_cublas(cublasCreate(&handle), "starting");
  return handle;
}

void destroy_handle(cublasHandle_t handle) {
  check_later(cublasDestroy(handle) == CUBLAS_STATUS_SUCCESS ? cudaSuccess : cudaErrorUnknown);
}

int narrow(Index size) {
  expect(size <= std::numeric_limits<int>::max(), "Product: each side fits cuBLAS's 32 bits");
  return static_cast<int>(size);
}

}  // namespace

Products::Products(const Stream& stream, Precision precision)
    : stream_(stream), precision_(precision), handle_(create_handle(), destroy_handle) {
  check_cublas(cublasSetStream(handle_.get(), stream.handle()), "starting");
}

void Products::run(const ops::Product& op) {
  if (op.out.rows == 0 || op.out.cols == 0) return;
  const bool ready = op.a.type == operand_type() && op.b.type == operand_type();
  ops::Product rest = op;
  rest.accumulate = op.accumulate || op.bias;
  for (Index item = 0; item < op.batch; ++item) {
    MatrixRef out = op.out;
    out.data += item * op.out_step;
    if (op.bias) combine({op.bias.repeated(out.rows), out, 1, op.accumulate}, stream_);
    if (!ready)
      multiply_in_panels({op.a.shifted(item * op.a_step),
                          op.b.shifted(item * op.b_step),
                          out,
                          {},
                          rest.accumulate});
  }
  if (ready) multiply(rest);
}

// In the layout that it has, so that the copy reads and writes in order.
Weight Products::as_operand(const ConstMatrixRef& x) const {
  if (x.type == operand_type()) return {x, nullptr};
  const ConstMatrixRef stored = x.is_transposed() ? x.transposed() : x;
  const Buffer buffer = stream_.scratch(x.rows * x.cols * width_of(operand_type()));
  convert(stored, operand_type(), buffer.get(), stream_);
  const Weight copy{{buffer.get(), operand_type(), stored.rows, stored.cols, stored.cols}, buffer};
  return x.is_transposed() ? copy.transposed() : copy;
}

// A weight of another precision is converted a panel at a time: there is never a whole second copy.
void Products::multiply_in_panels(const ops::Product& op) {
  const Weight a = as_operand(op.a);
  const Index most = op.b.type == operand_type()
                         ? op.b.cols
                         : std::max<Index>(stream_.limits().scratch_values / op.b.rows / 8 * 8, 8);
  for (Index col = 0; col < op.b.cols; col += most) {
    const Index cols = std::min(most, op.b.cols - col);
    const Weight b = as_operand(op.b.col_range(col, cols));
    multiply({a, b, op.out.col_range(col, cols), {}, op.accumulate});
  }
}

// cuBLAS is column-major, and so sees each of our matrices transposed: it makes outᵀ = bᵀ aᵀ.
void Products::multiply(const ops::Product& op) {
  const auto form = [](const ConstMatrixRef& x) {
    return x.is_transposed() ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  const cudaDataType type = operand_type() == DType::BF16 ? CUDA_R_16BF : CUDA_R_32F;
  const float alpha = 1;
  const float beta = op.accumulate ? 1 : 0;
  const std::lock_guard lock(mutex_);
  check_cublas(
      cublasGemmStridedBatchedEx(
          handle_.get(), form(op.b), form(op.a), narrow(op.out.cols), narrow(op.out.rows),
          narrow(op.a.cols), &alpha, op.b.data, type, narrow(op.b.leading_dimension()), op.b_step,
          op.a.data, type, narrow(op.a.leading_dimension()), op.a_step, &beta, op.out.data,
          CUDA_R_32F, narrow(ConstMatrixRef(op.out).leading_dimension()), op.out_step,
          narrow(op.batch),
          precision_ == Precision::Tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
          CUBLAS_GEMM_DEFAULT),
      "multiplying");
}

}  // namespace residua::cuda
