// The entry points of cuBLAS and cuBLASLt.

#include <cublasLt.h>

#include "tests/cuda/emulator/emulator.h"
#include "tests/cuda/emulator/gemm.h"

struct cublasContext {  // NOLINT(readability-identifier-naming)
  cudaStream_t stream = nullptr;
};

namespace {

template <class Field>
cublasStatus_t set_field(Field& field, const void* value, std::size_t bytes) {
  if (bytes != sizeof(Field)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(static_cast<void*>(&field), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

// A layout gives the shape before the transposition.
emulator::Operand operand_of(const void* data, const cublasLtMatrixLayoutOpaque_t& layout,
                             cublasOperation_t form) {
  const bool transposed = form == CUBLAS_OP_T;
  return {data,
          layout.type,
          transposed,
          transposed ? layout.cols : layout.rows,
          transposed ? layout.rows : layout.cols,
          layout.leading,
          layout.stride};
}

float scalar(const void* value) { return *static_cast<const float*>(value); }

}  // namespace

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_EXECUTION_FAILED ? cudaGetErrorString(cudaErrorLaunchFailure)
                                                  : "an invalid argument";
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t, void* workspace, std::size_t bytes) {
  const emulator::DeviceAccess access;
  return emulator::is_allocated(workspace, bytes) ? CUBLAS_STATUS_SUCCESS
                                                  : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t form_a,
                                          cublasOperation_t form_b, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType type_a,
                                          int lda, long long stride_a, const void* b,
                                          cudaDataType type_b, int ldb, long long stride_b,
                                          const void* beta, void* c, cudaDataType type_c, int ldc,
                                          long long stride_c, int batch,
                                          cublasComputeType_t compute, cublasGemmAlgo_t) {
  return emulator::run({{a, type_a, form_a == CUBLAS_OP_T, m, k, lda, stride_a},
                        {b, type_b, form_b == CUBLAS_OP_T, k, n, ldb, stride_b},
                        {c, type_c, false, m, n, ldc, stride_c},
                        {},
                        batch,
                        scalar(alpha),
                        scalar(beta),
                        compute,
                        handle->stream});
}

std::size_t cublasLtGetVersion() { return 1; }

cublasStatus_t cublasLtMatrixLayoutInit(cublasLtMatrixLayout_t layout, cudaDataType type,
                                        long long rows, long long cols, long long leading) {
  *layout = {type, rows, cols, leading, 1, 0};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t name,
                                                const void* value, std::size_t bytes) {
  return name == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? set_field(layout->batch, value, bytes)
                                                    : set_field(layout->stride, value, bytes);
}

cublasStatus_t cublasLtMatmulDescInit(cublasLtMatmulDesc_t description, cublasComputeType_t compute,
                                      cudaDataType scale_type) {
  *description = {compute, CUBLAS_OP_N, CUBLAS_OP_N, CUBLASLT_EPILOGUE_DEFAULT, nullptr, 0};
  return scale_type == CUDA_R_32F ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t description,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void* value, std::size_t bytes) {
  switch (name) {
    case CUBLASLT_MATMUL_DESC_TRANSA:
      return set_field(description->form_a, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB:
      return set_field(description->form_b, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE:
      return set_field(description->epilogue, value, bytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
      return set_field(description->bias, value, bytes);
    default:
      return set_field(description->bias_stride, value, bytes);
  }
}

cublasStatus_t cublasLtMatmulPreferenceInit(cublasLtMatmulPreference_t preference) {
  *preference = {{256, 256, 256, 256}, 0};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void* value, std::size_t bytes) {
  return name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
             ? set_field(preference->workspace, value, bytes)
             : set_field(preference->alignments[name], value, bytes);
}

// The algorithm needs all the alignment and workspace that it was offered.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* found) {
  *found = emulator::settings().adds_biases ? 1 : 0;
  results->algo = {*preference};
  return *found > 0 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t layout_a, const void* b,
                              cublasLtMatrixLayout_t layout_b, const void* beta, const void* c,
                              cublasLtMatrixLayout_t layout_c, void* d,
                              cublasLtMatrixLayout_t layout_d,
                              const cublasLtMatmulAlgo_t* algorithm, void*,
                              std::size_t workspace_bytes, cudaStream_t stream) {
  const std::array<const void*, 4> pointers{a, b, c, d};
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    if (reinterpret_cast<std::uintptr_t>(pointers.at(i)) % algorithm->needs.alignments[i] != 0)
      return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (c != d || layout_c != layout_d || workspace_bytes < algorithm->needs.workspace ||
      layout_a->batch != layout_d->batch || layout_b->batch != layout_d->batch)
    return CUBLAS_STATUS_INVALID_VALUE;
  const void* bias = description->epilogue == CUBLASLT_EPILOGUE_BIAS ? description->bias : nullptr;
  return emulator::run(
      {operand_of(a, *layout_a, description->form_a),
       operand_of(b, *layout_b, description->form_b),
       operand_of(d, *layout_d, CUBLAS_OP_N),
       {bias, layout_d->type, false, layout_d->rows, 1, layout_d->rows, description->bias_stride},
       layout_d->batch,
       scalar(alpha),
       scalar(beta),
       description->compute,
       stream});
}
