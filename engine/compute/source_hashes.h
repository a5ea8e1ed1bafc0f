#pragma once

namespace residua {

/// Of the headers that the program and the CUDA module must agree on.
const char* seam_hash();
/// Of the CUDA backend's sources, to say which of them a result on a card is about.
const char* cuda_sources_hash();

}  // namespace residua
