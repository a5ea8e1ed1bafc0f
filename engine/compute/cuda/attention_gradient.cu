// Attention's gradient. Each head of each sequence is an item. The items are copied one above
// another and padded with zeros to one shape, so that five batched products serve as many of them
// as the scratch limit has room for.

#include <vector>

#include "engine/compute/cuda/kernel_tools.cuh"
#include "engine/compute/cuda/products.h"

namespace residua::cuda {
namespace {

struct Items {
  const ops::AttentionGradientRow* rows;  // on the device
  Index first;
  Index count;
  Index heads;
  Index queries;  // of the row that has most
  Index keys;
  Index d_head;

  __device__ const ops::AttentionGradientRow& row(Index item) const {
    return rows[(first + item) / heads];
  }
  __device__ Index head(Index item) const { return (first + item) % heads; }
};

struct Stacks {
  MatrixRef q, d_z, d_q;     // a line for each query of each item
  MatrixRef k, v, d_k, d_v;  // and for each key
};

__global__ void stack_items_kernel(Items items, Stacks to) {
  const Index d = items.d_head;
  for_each_cell(items.count * items.keys, d, [&](Index line, Index col) {
    const Index item = line / items.keys;
    const Index i = line % items.keys;
    const ops::AttentionGradientRow& row = items.row(item);
    const auto entry = [&](const ConstMatrixRef& x) {
      return i < x.rows ? row_of(x, i)[items.head(item) / (row.q.cols / x.cols) * d + col] : 0.0F;
    };
    row_of(to.k, line)[col] = entry(row.k);
    row_of(to.v, line)[col] = entry(row.v);
    if (i >= items.queries) return;
    row_of(to.q, item * items.queries + i)[col] = entry(row.q);
    row_of(to.d_z, item * items.queries + i)[col] = entry(row.d_z);
  });
}

__global__ void unstack_items_kernel(Items items, Stacks from) {
  for_each_cell(items.count * items.queries, items.d_head, [&](Index line, Index col) {
    const Index item = line / items.queries;
    const Index i = line % items.queries;
    const ops::AttentionGradientRow& row = items.row(item);
    if (i >= row.q.rows) return;
    const Index key = item * items.keys + row.k.rows - row.q.rows + i;
    const Index own = items.head(item) * items.d_head + col;
    row_of(row.d_v, i)[own] = row_of(from.d_v, key)[col];
    if (row.d_q.data == nullptr) return;
    row_of(row.d_q, i)[own] = row_of(from.d_q, line)[col];
    row_of(row.d_k, i)[own] = row_of(from.d_k, key)[col];
  });
}

// A warp to a query. The products of queries and keys become the pattern, and the pattern's
// gradient becomes theirs.
__global__ void score_gradient_kernel(Items items, MatrixRef products, MatrixRef d_pattern,
                                      float scale, float cap, Index window) {
  const Index lane = threadIdx.x % kWarp;
  for (Index line = Index{blockIdx.x} * kWarps + threadIdx.x / kWarp;
       line < items.count * items.queries; line += Index{gridDim.x} * kWarps) {
    const ops::AttentionGradientRow& row = items.row(line / items.queries);
    const Index query = line % items.queries;
    const Index end = query < row.q.rows ? row.k.rows - row.q.rows + query + 1 : 0;
    const Index first = window > 0 && end > window ? end - window : 0;
    float* p = row_of(products, line);
    float* d = row_of(d_pattern, line);
    const auto score = [&](Index key) {
      return cap > 0 ? cap * tanhf(scale * p[key] / cap) : scale * p[key];
    };
    // Each lane keeps to the same keys in every loop, since the last one writes them.
    const Index own_first = first + (lane - first % kWarp + kWarp) % kWarp;
    float largest = -INFINITY;
    for (Index key = own_first; key < end; key += kWarp) largest = fmaxf(largest, score(key));
    largest = warp_reduce(largest, Max());
    float total = 0;
    float along = 0;
    for (Index key = own_first; key < end; key += kWarp) {
      const float power = expf(score(key) - largest);
      total += power;
      along += power * d[key];
    }
    total = warp_reduce(total, Sum());
    along = warp_reduce(along, Sum()) / total;

    const Index stacked = items.head(line / items.queries) * row.q.rows + query;
    for (Index key = lane; key < items.keys; key += kWarp) {
      const bool is_seen = key >= first && key < end;
      const float own = is_seen ? score(key) : 0;
      const float share = is_seen ? expf(own - largest) / total : 0;
      const float d_score = is_seen ? share * (d[key] - along) : 0;
      if (end > 0 && key < row.k.rows) {
        if (row.d_pattern.data != nullptr)
          row_of(row.d_pattern, stacked)[key] = is_seen ? d[key] : 0;
        if (row.d_scores.data != nullptr) row_of(row.d_scores, stacked)[key] = d_score;
      }
      p[key] = share;
      d[key] = scale * d_score * (cap > 0 ? 1 - own / cap * (own / cap) : 1);
    }
  }
}

void run_items(const ops::AttentionGradient& op, const Items& items, Products& products,
               const Stream& stream) {
  const Index n = items.queries;
  const Index keys = items.keys;
  const Index d = items.d_head;
  std::vector<Buffer> held;
  const auto stack = [&](Index lines, Index cols) {
    void* const data = held.emplace_back(stream.scratch(items.count * lines * cols * 4)).get();
    return MatrixRef{static_cast<float*>(data), lines, cols, cols};
  };
  // Each view is that of the first item.
  const Stacks s{stack(n, d),    stack(n, d),    stack(n, d),   stack(keys, d),
                 stack(keys, d), stack(keys, d), stack(keys, d)};
  const MatrixRef pattern = stack(n, keys);
  const MatrixRef d_scores = stack(n, keys);
  const auto multiply = [&](const ConstMatrixRef& a, const ConstMatrixRef& b,
                            const MatrixRef& out) {
    products.run(
        {a, b, out, {}, false, items.count, a.rows * a.cols, b.rows * b.cols, out.rows * out.cols});
  };
  const auto turned = [](const ConstMatrixRef& x) { return x.transposed(); };

  launch(stack_items_kernel, cell_grid(items.count * keys, d, stream), stream, items, s);
  multiply(s.q, turned(s.k), pattern);
  multiply(s.d_z, turned(s.v), d_scores);
  launch(score_gradient_kernel, {blocks_for(items.count * n, kWarps, stream), kThreads}, stream,
         items, pattern, d_scores, op.scale, op.cap, op.window);
  multiply(turned(pattern), s.d_z, s.d_v);
  if (std::any_of(op.rows.begin(), op.rows.end(),
                  [](const auto& row) { return static_cast<bool>(row.d_q); })) {
    multiply(d_scores, s.k, s.d_q);
    multiply(turned(d_scores), s.q, s.d_k);
  }
  launch(unstack_items_kernel, cell_grid(items.count * n, d, stream), stream, items, s);
}

}  // namespace

void attention_gradient(const ops::AttentionGradient& op, Products& products,
                        const Stream& stream) {
  if (op.rows.empty()) return;
  const DeviceArray<ops::AttentionGradientRow> rows(stream, op.rows);
  Items items{rows.data(), 0, 0, op.rows.front().q.cols / op.d_head, 0, 0, op.d_head};
  for (const ops::AttentionGradientRow& row : op.rows) {
    items.queries = std::max(items.queries, row.q.rows);
    items.keys = std::max(items.keys, row.k.rows);
  }
  const Index all = static_cast<Index>(op.rows.size()) * items.heads;
  const Index values = items.keys * (2 * items.queries + 7 * op.d_head);
  const Index most = std::max<Index>(stream.limits().scratch_values / values, 1);
  for (; items.first < all; items.first += most) {
    items.count = std::min(most, all - items.first);
    run_items(op, items, products, stream);
  }
}

}  // namespace residua::cuda
