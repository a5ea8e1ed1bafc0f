#include "engine/compute/cuda/module.h"

#include "engine/compute/cuda/cuda_backend.h"
#include "engine/compute/source_hashes.h"

residua::Backend* residua_cuda_backend_v1(const char* seam_hash, residua::Precision precision,
                                          int threads, int card) {
  if (std::string_view(seam_hash) != residua::seam_hash()) return nullptr;
  return residua::cuda::make_backend(precision, threads, {}, card).release();
}
