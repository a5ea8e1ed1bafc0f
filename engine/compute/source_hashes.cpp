#include "engine/compute/source_hashes.h"

namespace residua {

const char* seam_hash() { return RESIDUA_SEAM_HASH; }

const char* cuda_sources_hash() { return RESIDUA_CUDA_HASH; }

}  // namespace residua
