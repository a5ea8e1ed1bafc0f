#include "engine/compute/cuda/all_kernels.cu"
