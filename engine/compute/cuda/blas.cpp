// cuBLAS is column-major, and so sees each of our matrices transposed: it makes outᵀ = bᵀ aᵀ.

#include "engine/compute/cuda/blas.h"

#include <limits>

#include "engine/core/error.h"

namespace residua::cuda {
namespace {

// What NVIDIA recommends for its largest cards.
constexpr std::uint64_t kWorkspaceBytes = 32 << 20;
constexpr std::uint32_t kAlignment = 16;

void check_cublas(cublasStatus_t status, const char* doing = "multiplying") {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(std::string("cuBLAS failed while ") + doing + ": " + cublasGetStatusString(status),
              status == CUBLAS_STATUS_ALLOC_FAILED
                  ? "The GPU is out of memory: close other GPU programs, or switch to the CPU "
                    "(--device cpu)"
                  : "Run 'residua doctor', or switch to the CPU (--device cpu)");
}

int narrow(Index size) {
  expect(size <= std::numeric_limits<int>::max(), "Product: each side fits cuBLAS's 32 bits");
  return static_cast<int>(size);
}

cublasOperation_t form_of(const ConstMatrixRef& x) {
  return x.is_transposed() ? CUBLAS_OP_T : CUBLAS_OP_N;
}

cudaDataType type_of(const ConstMatrixRef& x) {
  return x.type == DType::F32 ? CUDA_R_32F : x.type == DType::F16 ? CUDA_R_16F : CUDA_R_16BF;
}

bool is_aligned(const ConstMatrixRef& x, Index step) {
  const auto is_multiple = [&](Index count) { return count * width_of(x.type) % kAlignment == 0; };
  return reinterpret_cast<std::uintptr_t>(x.data) % kAlignment == 0 &&
         is_multiple(x.leading_dimension()) && is_multiple(step);
}

cublasLtMatrixLayoutOpaque_t layout_of(const ConstMatrixRef& x, Index batch, std::int64_t step) {
  const ConstMatrixRef stored = x.is_transposed() ? x.transposed() : x;
  cublasLtMatrixLayoutOpaque_t layout{};
  check_cublas(cublasLtMatrixLayoutInit(&layout, type_of(x), stored.cols, stored.rows,
                                        x.leading_dimension()));
  if (batch == 1) return layout;
  const std::int32_t count = narrow(batch);
  check_cublas(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                                sizeof count));
  check_cublas(cublasLtMatrixLayoutSetAttribute(
      &layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &step, sizeof step));
  return layout;
}

cublasLtMatmulDescOpaque_t description_of(const ops::Product& op, cublasComputeType_t arithmetic) {
  cublasLtMatmulDescOpaque_t description{};
  check_cublas(cublasLtMatmulDescInit(&description, arithmetic, CUDA_R_32F));
  const auto set = [&]<class Value>(cublasLtMatmulDescAttributes_t name, Value value) {
    check_cublas(cublasLtMatmulDescSetAttribute(&description, name,
                                                static_cast<const void*>(&value), sizeof(Value)));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, form_of(op.b));
  set(CUBLASLT_MATMUL_DESC_TRANSB, form_of(op.a));
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, op.bias.data);
  if (op.batch > 1) set(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, std::int64_t{op.bias_step});
  return description;
}

cublasLtMatmulPreferenceOpaque_t usual_preference() {
  cublasLtMatmulPreferenceOpaque_t preference{};
  check_cublas(cublasLtMatmulPreferenceInit(&preference));
  check_cublas(cublasLtMatmulPreferenceSetAttribute(&preference,
                                                    CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                    &kWorkspaceBytes, sizeof kWorkspaceBytes));
  for (const auto name :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    check_cublas(
        cublasLtMatmulPreferenceSetAttribute(&preference, name, &kAlignment, sizeof kAlignment));
  }
  return preference;
}

}  // namespace

Blas::Blas(const Stream& stream, Precision precision)
    : stream_(stream), precision_(precision), workspace_(stream.resident(kWorkspaceBytes)) {
  cublasHandle_t handle = nullptr;
  check_cublas(cublasCreate(&handle), "starting");
  handle_ = {
      handle, [card = stream.card()](cublasHandle_t ended) {
        check_later(cudaSetDevice(card));
        check_later(cublasDestroy(ended) == CUBLAS_STATUS_SUCCESS ? cudaSuccess : cudaErrorUnknown);
      }};
  // In this order, since setting the stream forgets the workspace.
  check_cublas(cublasSetStream(handle, stream.handle()), "starting");
  check_cublas(cublasSetWorkspace(handle, workspace_.get(), kWorkspaceBytes), "starting");
}

std::string Blas::version() const { return "cuBLAS " + std::to_string(cublasLtGetVersion()); }

// Float32 factors are rounded inside the product. With FP16 they become TF32, which has as many
// digits, and cannot overflow.
cublasComputeType_t Blas::arithmetic_for(DType factors) const {
  if (factors != DType::F32 || precision_ == Precision::Float32) return CUBLAS_COMPUTE_32F;
  return precision_ == Precision::Bf16 ? CUBLAS_COMPUTE_32F_FAST_16BF
                                       : CUBLAS_COMPUTE_32F_FAST_TF32;
}

void Blas::multiply(const ops::Product& op) {
  if (op.bias && multiply_with_bias(op)) return;
  for (Index item = 0; op.bias && item < op.batch; ++item) {
    MatrixRef out = op.out;
    out.data += item * op.out_step;
    stream_.combine(
        {op.bias.shifted(item * op.bias_step).repeated(out.rows), out, 1, op.accumulate});
  }
  const float alpha = 1;
  const float beta = op.accumulate || op.bias ? 1 : 0;
  const std::lock_guard lock(mutex_);
  // The handle knows its stream, but the copies that are waiting must go first.
  stream_.handle();
  check_cublas(cublasGemmStridedBatchedEx(
      handle_.get(), form_of(op.b), form_of(op.a), narrow(op.out.cols), narrow(op.out.rows),
      narrow(op.a.cols), &alpha, op.b.data, type_of(op.b), narrow(op.b.leading_dimension()),
      op.b_step, op.a.data, type_of(op.a), narrow(op.a.leading_dimension()), op.a_step, &beta,
      op.out.data, CUDA_R_32F, narrow(ConstMatrixRef(op.out).leading_dimension()), op.out_step,
      narrow(op.batch), arithmetic_for(op.b.type), CUBLAS_GEMM_DEFAULT));
}

bool Blas::multiply_with_bias(const ops::Product& op) {
  if (!is_aligned(op.a, op.a_step) || !is_aligned(op.b, op.b_step) ||
      !is_aligned(op.out, op.out_step) || !is_aligned(op.bias, op.bias_step))
    return false;
  auto description = description_of(op, arithmetic_for(op.b.type));
  auto left = layout_of(op.b, op.batch, op.b_step);
  auto right = layout_of(op.a, op.batch, op.a_step);
  auto out = layout_of(op.out, op.batch, op.out_step);
  auto preference = usual_preference();
  // NVIDIA documents that a cuBLAS handle serves as one for cuBLASLt.
  auto* const handle = reinterpret_cast<cublasLtHandle_t>(handle_.get());

  const std::lock_guard lock(mutex_);
  cudaStream_t stream = stream_.handle();
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  if (cublasLtMatmulAlgoGetHeuristic(handle, &description, &left, &right, &out, &out, &preference,
                                     1, &best, &found) != CUBLAS_STATUS_SUCCESS ||
      found == 0)
    return false;
  const float alpha = 1;
  const float beta = op.accumulate ? 1 : 0;
  const cublasStatus_t status = cublasLtMatmul(
      handle, &description, &alpha, op.b.data, &left, op.a.data, &right, &beta, op.out.data, &out,
      op.out.data, &out, &best.algo, workspace_.get(), kWorkspaceBytes, stream);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
  check_cublas(status);
  return true;
}

}  // namespace residua::cuda
