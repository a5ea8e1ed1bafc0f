#pragma once

#include <cuda_runtime.h>

namespace residua::cuda {

/// Throws an `Error` that says what was being done, unless `status` is success.
void check(cudaError_t status, const char* doing);
/// For destructors: a failure is thrown by the next `check`.
void check_later(cudaError_t status) noexcept;

}  // namespace residua::cuda
