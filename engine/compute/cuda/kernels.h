#pragma once

#include "engine/compute/cuda/stream.h"
#include "engine/compute/gradient_ops.h"
#include "engine/compute/sparse_ops.h"

/// The launchers. Each only queues its work, but for those whose results are the host's.
namespace residua::cuda {

class Products;

/// Where a kernel writes a matrix of any precision, each row contiguous.
struct Destination {
  void* data = nullptr;
  DType type = DType::F32;
  Index row_stride = 0;
};

inline Destination destination_of(const MatrixRef& x) { return {x.data, DType::F32, x.row_stride}; }

/// These three round to nearest. The first two write to `out`, and not to the operation's own.
void normalize(const ops::Normalize& op, const Destination& out, const Stream& stream);
void activate(const ops::Activate& op, const Destination& out, const Stream& stream);
void convert(const ConstMatrixRef& x, const Destination& out, const Stream& stream);

void gather(const ops::Gather& op, const Stream& stream);
void rotate(const ops::Rotate& op, const Stream& stream);
void attention(const ops::Attention& op, Products& products, const Stream& stream);
void predict(const ops::Predict& op, const Stream& stream);
void top_k(const ops::TopK& op, const Stream& stream);
void block_norms(const ops::BlockNorms& op, const Stream& stream);
void max_pool(const ops::MaxPool& op, const Stream& stream);
void survey(const ops::Survey& op, const Stream& stream);
void solu_norm(const ops::SoluNorm& op, const Stream& stream);
void normalize_gradient(const ops::NormalizeGradient& op, const Stream& stream);
void activate_gradient(const ops::ActivateGradient& op, const Stream& stream);
void block_products(const ops::BlockProducts& op, const Stream& stream);
void loss_gradient(const ops::LossGradient& op, const Stream& stream);
void scatter(const ops::Scatter& op, const Stream& stream);
void adamw(const ops::AdamW& op, const Stream& stream);
void sparsify(const ops::Sparsify& op, const Stream& stream);
void sparse_product(const ops::SparseProduct& op, const Stream& stream);
void sampled_product(const ops::SampledProduct& op, const Stream& stream);

void attention_gradient(const ops::AttentionGradient& op, Products& products, const Stream& stream);

/// The one activation that reads a whole row.
void solu(const ops::Activate& op, const Destination& out, const Stream& stream);

/// Attention through cuBLAS, and so on tensor cores in the lower precisions. Every row starts from
/// its queries, and has a `z`.
void attention_by_products(const ops::Attention& op, Products& products, const Stream& stream);

}  // namespace residua::cuda
