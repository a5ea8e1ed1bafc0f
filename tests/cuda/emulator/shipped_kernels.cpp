#include "engine/compute/cuda/attention.cu"
#include "engine/compute/cuda/cell_kernels.cu"
#include "engine/compute/cuda/row_kernels.cu"
#include "engine/compute/cuda/training.cu"
