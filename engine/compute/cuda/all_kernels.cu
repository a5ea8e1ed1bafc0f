// nvcc reads the headers again for each file and architecture, so the kernels are compiled as one.

#include "engine/compute/cuda/attention.cu"
#include "engine/compute/cuda/attention_gradient.cu"
#include "engine/compute/cuda/attention_products.cu"
#include "engine/compute/cuda/cell_kernels.cu"
#include "engine/compute/cuda/copy_queue.cu"
#include "engine/compute/cuda/row_kernels.cu"
#include "engine/compute/cuda/sparse.cu"
#include "engine/compute/cuda/survey.cu"
#include "engine/compute/cuda/training.cu"
